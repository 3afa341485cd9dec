"""The real run.sh of the demo and of a new recipe, on a part of the synthetic corpus."""

import csv
import os
import shutil
import subprocess

import pytest

METHODS = {"specsub", "logmmse", "nmf", "parts-paper", "parts", "resynth", "guided"}
SMALL = ["--test-size", "2", "--snrs", "0"]
SMALL_DEMO = [*SMALL, "--noises", "fan", "--mixtures", "30", "--rank", "8", "--passes", "3"]


def results(work):
    with (work / "exp/report/results.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return {(row["system"], row["variant"], row["metric"]): float(row["value"]) for row in rows}


@pytest.fixture(scope="module")
def corpus(repository, tmp_path_factory):
    speech, folder = repository / "recipes/demo/corpus/speech", tmp_path_factory.mktemp("my corpus")
    shutil.copy(speech / "text", folder)
    for file in speech.glob("*/*-0[01]?.opus"):
        (folder / file.parent.name).mkdir(exist_ok=True)
        shutil.copy(file, folder / file.parent.name)
    return folder


@pytest.fixture(scope="module")
def demo(repository, corpus, tmp_path_factory):
    def run(*options, work=None):
        work = work or tmp_path_factory.mktemp("my work")
        command = [repository / "recipes/demo/run.sh", "--corpus", corpus, "--work", work, *SMALL_DEMO, *options]
        return work, subprocess.check_output(command, text=True)

    return run


@pytest.fixture(scope="module")
def local_work(demo):
    return demo("--nj", "1")[0]


def test_the_demo_trains_and_scores_every_method(local_work):
    scores = results(local_work)
    assert {system for system, _, _ in scores} == METHODS | {"noisy"}
    for method in ("logmmse", "parts", "guided"):
        assert scores[method, "", "si_sdr"] > scores["noisy", "", "si_sdr"] + 2
    assert scores["resynth", "", "word_acc"] > 50


def test_a_second_demo_only_shows_the_results(demo, local_work):
    output = demo(work=local_work)[1]
    assert output.count("up to date") == 8
    assert all(text in output for text in ("PESQ", "exp/enhanced", "exp/report/index.html"))


def test_the_demo_gives_the_same_results_for_other_jobs_and_on_slurm(demo, local_work):
    launcher = "slurm.py --mem 2G" if os.environ.get("SPEECHENH_TEST_SLURM") else "run.py"
    assert results(demo("--nj", "3", "--cmd", launcher)[0]) == pytest.approx(results(local_work), abs=0.01)


def test_a_new_recipe_runs_on_an_untranscribed_data_directory(corpus, tmp_path, quick_training):
    """With pipes, segments, CRLF and unsorted keys. .ci/check_package.sh covers a transcribed folder."""
    files = dict(enumerate(sorted(corpus.glob("john/*"))[:11], 1))
    tables = {
        "wav.scp": [f"take{number}\tcat '{file}' |" for number, file in files.items()],
        "segments": [f"utt-{number} take{number} 0.1 1.9" for number in files],
        "utt2spk": [f"utt-{number} utt" for number in files],
    }
    (tmp_path / "kaldi").mkdir()
    for name, lines in tables.items():
        (tmp_path / "kaldi" / name).write_text("\r\n".join(lines))
    subprocess.run(["speechenh", "new-recipe", "my recipe"], cwd=tmp_path, check=True)
    options = ["--corpus", "kaldi", "--noises", "white", "--nj", "20", "--train-config", quick_training, *SMALL]
    subprocess.run(["my recipe/run.sh", *options], cwd=tmp_path, check=True)
    scores = results(tmp_path / "my recipe")
    assert scores["guided", "", "si_sdr"] > scores["noisy", "", "si_sdr"] + 5

    assert "Validation" in (tmp_path / "my recipe/exp/report/figure-2.svg").read_text()

    again = subprocess.run(["speechenh", "new-recipe", "my recipe"], cwd=tmp_path, capture_output=True, text=True)
    assert "is not an empty folder" in again.stderr
