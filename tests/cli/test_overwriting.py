"""No command replaces or deletes what it did not make, and none leaves anything behind."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile

from speechenh.io.atomic import atomic_file
from speechenh.io.model import load_bundle

QUICK = ("--method", "specsub")
MODELS = Path(__file__).parent.parent / "fixtures/format1/bundle"


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def folders(command, noisy):
    """The data directories anna and ben, typed by a user, and the folder audio."""
    for folder in ("anna", "ben", "audio"):
        Path(folder).mkdir()
    for name in ("anna", "ben"):
        Path(name, "wav.scp").write_text(f"{name}-1 in.wav\n{name}-2 in.wav\n")
        Path(name, "text").write_text(f"{name}-1 one\n{name}-2 two\n")
        shutil.copy("in.wav", f"audio/{name}.wav")


WRITERS = [
    "tool data import audio OUT",
    "tool data subset anna OUT",
    "tool data combine anna OUT",
    "tool data hold-out anna rest OUT",
    "tool data mix anna OUT --babble-from anna --noises white",
    "tool hmm features anna OUT --window fixed --voice=false",
    "tool hmm vocode anna OUT",
]


@pytest.mark.parametrize("line", [*WRITERS, "enhance anna OUT"])
def test_a_users_data_directory_is_replaced_only_on_request(command, folders, line):
    before = contents()
    assert "--overwrite" in command(*line.replace("OUT", "ben").split())
    assert contents() == before
    Path("ben/notes.txt").write_text("mine")
    assert command(*line.replace("OUT", "ben").split(), "--overwrite") is None
    assert "anna" in Path("ben/wav.scp").read_text() and Path("ben/notes.txt").exists()


@pytest.mark.parametrize("line", WRITERS)
def test_a_command_replaces_its_own_output_until_someone_edits_it(command, folders, line):
    assert command(*line.split()) is command(*line.split()) is None
    with Path("OUT/wav.scp").open("a") as table:
        table.write("mine in.wav\n")
    assert "has changed" in command(*line.split())


def test_other_inputs_are_another_purpose_and_a_replaced_table_stays_private(command, folders):
    assert command("tool", "data", "subset", "anna", "out") is None
    Path("out/wav.scp").chmod(0o600)
    assert "did not make it from these inputs" in command("tool", "data", "subset", "ben", "out")
    assert command("tool", "data", "subset", "anna", "out", "--count", 1) is None
    assert Path("out/wav.scp").stat().st_mode & 0o777 == 0o600


def test_a_bundle_keeps_its_neighbours_and_names_no_folder(command, tmp_path):
    def bundle(method, *options):
        described = ("--trained-on", tmp_path / "my data/train")
        return command("tool", "model", "bundle", MODELS / f"{method}.npz", "--out", "model", *described, *options)

    assert bundle("nmf") is None
    shutil.copytree("model", "model/last-week")
    assert bundle("nmf") is None
    assert "did not make it" in bundle("parts")
    assert bundle("parts", "--overwrite") is None
    assert Path("model/nmf.npz").exists() and list(load_bundle(Path("model/last-week")).files) == ["nmf"]
    assert load_bundle(Path("model")).training == {"data": "train"}
    assert not any(tmp_path.name.encode() in content for content in contents("model").values())


def test_parts_removes_only_its_own_earlier_parts(command, noisy):
    assert command("parts", "in.wav", "out") is None
    shutil.copy("in.wav", "out/part1.wav")
    assert command("parts", "in.wav", "out", "--model", MODELS) is None  # of rank 8, where there were 40
    assert sorted(path.stem for path in Path("out").glob("*.wav")) == [*(f"part0{n}" for n in range(1, 9)), "part1"]


@pytest.mark.parametrize(
    "options", [["taken.wav"], ["new.wav", "--removed", "taken.wav"], ["new.wav", "--plot", "taken.png"]]
)
def test_enhance_refuses_an_existing_output_before_any_work(enhance, noisy, options):
    for name in ("taken.wav", "taken.png"):
        Path(name).write_text("mine")
        Path(name).chmod(0o640)
    before = contents()
    assert "exists already" in enhance("in.wav", *options, *QUICK)
    assert contents() == before
    assert enhance("in.wav", *options, *QUICK, "--overwrite") is None
    assert Path(options[-1]).stat().st_size > 1000 and Path(options[-1]).stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("source", "done", "due"), [("audio", "anna.wav", "ben.wav"), ("anna", "wav/anna-1.wav", "wav/anna-2.wav")]
)
def test_skip_existing_resumes(enhance, folders, source, done, due):
    assert enhance(source, "out", *QUICK) is None
    Path("out", done).write_text("done")
    Path("out", due).unlink()
    assert "--skip-existing" in enhance(source, "out", *QUICK)
    assert enhance(source, "out", *QUICK, "--skip-existing") is None
    assert Path("out", done).read_text() == "done" and soundfile.info(f"out/{due}").frames == 20000
    assert source == "audio" or len(Path("out/wav.scp").read_text().splitlines()) == 2


def test_a_step_follows_the_same_rule(folders, repository):
    def step(*arguments):
        line = [repository / "steps/enhance.sh", "--method", "specsub", *arguments]
        return subprocess.run(line, capture_output=True, text=True).stderr

    before = contents()
    assert "ben/text: exists" in step("anna", "ben")
    assert contents() == before
    assert step("--nj", "1", "--overwrite", "true", "anna", "ben") == step("--nj", "2", "anna", "ben") == ""
    Path("ben/text").write_text("edited")
    assert "has changed" in step("anna", "ben")


def test_a_second_signal_lets_the_clearing_up_finish():
    program = """
from signal import SIGTERM, raise_signal
from speechenh.cli.running import exit_on_signals
exit_on_signals()
try:
    raise_signal(SIGTERM)
finally:
    raise_signal(SIGTERM)
    print("cleared up")
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (128 + signal.SIGTERM, "cleared up\n")


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGHUP])
def test_a_stopped_run_leaves_no_worker_and_no_file(command, noisy, stop):
    Path("in").mkdir()
    for name in "ab":
        soundfile.write(f"in/{name}.wav", np.tile(noisy, 200), 16000)
    line = ["speechenh", "enhance", "in", "out", "--jobs", "2", "--method", "parts"]
    with subprocess.Popen(
        line, stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)
    ) as run:
        while len(list(Path("out").glob(".*"))) < 2:
            assert run.poll() is None
            time.sleep(0.01)
        run.send_signal(stop)
        run.communicate(timeout=60)  # the pipe closes with the last worker
    assert not list(Path("out").iterdir())


def test_the_next_run_removes_a_killed_runs_file_but_not_a_living_ones(command, noisy):
    Path("out").mkdir()
    dying = "import os; from speechenh.io.atomic import Path, atomic_file as f\nwith f(Path('out/a')): os._exit(9)"
    with atomic_file(Path("out/living")) as living:
        subprocess.run(["python", "-c", dying])
        assert len(os.listdir("out")) == 2  # noqa: PTH208
        subprocess.run(["speechenh", "enhance", "in.wav", "out/b.wav", *QUICK], check=True)
        assert set(Path("out").iterdir()) == {living, Path("out/b.wav")}
