"""The two long recipes, from first stage to report, on the synthetic corpus in their corpora's layouts."""

import csv
import subprocess

import pytest

from speechenh.io.audio import read_mono, write_audio
from speechenh.io.model import load_bundle, load_model
from speechenh.io.text import read_table

DIGITS = dict(
    zip(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"], "z123456789", strict=True)
)


@pytest.fixture(scope="module")
def sentences(repository):
    speech = repository / "recipes/demo/corpus/speech"
    texts = read_table(speech / "text")
    return {path: texts[path.stem] for path in sorted(speech.glob("*/*.opus"))}


def run(repository, recipe, home, options):
    command = [repository / f"recipes/{recipe}/run.sh", "--corpus", home / "corpus", "--work", home / "work"]
    subprocess.run([*command, "--noises", "white", "--snrs", "0", "--test-size", "2", *options.split()], check=True)
    with (home / "work/exp/report/results.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["noise"] == "white"]
    return {(row["system"], row["variant"], row["metric"]): float(row["value"]) for row in rows}


def test_grid(repository, sentences, tmp_path):
    for path, text in list(sentences.items())[:125:2]:
        name = "".join(DIGITS.get(word, word[0]) for word in text.split())
        write_audio(tmp_path / f"corpus/s1/{name}.wav", *read_mono(path))
    options = "--passes 2 --matched-passes 0 --gaussians 0 --mono-gaussians 0 --scored-size 1 --train-steps 0 --nj 1"
    scores = run(repository, "grid", tmp_path, options)
    assert scores["guided", "speaker=s1", "sdr"] > scores["noisy", "speaker=s1", "sdr"] + 5
    assert scores["TRI_N", "adapt=vts,speaker=s1", "phone_acc"] > scores["TRI_N", "adapt=none,speaker=s1", "phone_acc"]
    assert set(load_bundle(tmp_path / "work/exp/final").files) == {"guided", "resynth"}
    assert load_model(tmp_path / "work/exp/models/s1-published/tri/final.npz").settings["window"] == "gaussian"
    assert ("TRI_N", "adapt=phase,method=published,speaker=s1", "pesq") in scores
    report = (tmp_path / "work/exp/report/RESULTS.md").read_text()
    assert all(text in report for text in ("for the method as published", "+ our window", "--passes", "data/train/s1 "))
    assert str(tmp_path) not in report
    assert "lacks scores" not in report


def test_librispeech(repository, sentences, tmp_path, quick_training):
    for number, (path, text) in enumerate(list(sentences.items())[::10]):
        speaker = 174 if number < 2 else 19 + number % 2
        folder, name = tmp_path / f"corpus/part/{speaker}/1", f"{speaker}-1-{number:04}"
        write_audio(folder / f"{name}.flac", *read_mono(path))
        with (folder / f"{speaker}-1.trans.txt").open("a") as file:
            file.write(f"{name} {text.upper()}\n")
    write_audio(tmp_path / "more/other/19/19-1-0002.wav", *read_mono(path, 48000))
    options = f"--train-config {quick_training} --more-speech {tmp_path / 'more'} --live-steps 0 --mixtures 20 --nj 1"
    scores = run(repository, "librispeech", tmp_path, options)
    assert set(read_table(tmp_path / "work/data/train_network/utt2spk").values()) == {"1_19", "1_20", "2_19"}
    assert scores["parts", "", "si_sdr"] > scores["noisy", "", "si_sdr"] + 2
    assert set(read_table(tmp_path / "work/data/train/utt2spk").values()) == {"19", "20"}
    assert load_model(tmp_path / "work/exp/live/classifier.npz").settings["network"]["causal"]
    shipped = {path.stem for path in (repository / "speechenh/models").glob("*.npz")}
    assert set(load_bundle(tmp_path / "work/exp/final").files) == shipped
