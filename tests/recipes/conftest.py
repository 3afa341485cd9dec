import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

RUN = """#!/usr/bin/env bash
# A toy.
corpus=      # DIR: holds a file named words
greeting=hi  # what to say
count=2      # N: how many jobs
. "$(dirname "$0")/path.sh"
. "$utils/recipe.sh"
"""
STAGES = {
    "01_copy": 'writes "$data/words"\ncp "$corpus/words" "$data/words"',
    "02_greet": 'writes "$exp/greeting"\necho "$greeting" >"$exp/greeting"',
    "03_work": 'reads "$data/words"\nwrites "$exp/a" "$exp/b"\n'
    'for out in a b; do "$recipe/step.sh" --count "$count" "$data/words" "$exp/$out"; done',
}
STEP = """#!/usr/bin/env bash
# Usage: step.sh [options] WORDS OUT
count=1  # N: jobs
. "$utils/step.sh"
jobs=$count
launch "$2/log/work" "$jobs" "$recipe/job.sh" "$1" "$2" JOB
merge_tables "$2/part.JOB" "$2/all"
"""
# A job such as b2 fails, or waits, while the recipe's folder holds fail.b2, or wait.b2.
JOB = """#!/usr/bin/env bash
home=$(dirname "$0") name=${2##*/}$3
echo "$name" >>"$home/started"
echo "$3 unfinished" >"$2/part.$3"
if [ -e "$home/fail.$name" ]; then echo "$name broke" >&2; exit 3; fi
while [ -e "$home/wait.$name" ]; do echo $$ >"$home/waiting"; sleep 0.05; done
echo "$3 $(cat "$1")" >"$2/part.$3"
"""


class Toy:
    """A three-stage recipe on the real driver, whose jobs can be made to fail or hang."""

    def __init__(self, home, repository):
        self.home, self.work, self.corpus = home / "recipe", home / "work", home / "corpus"
        (self.home / "stages").mkdir(parents=True)
        self.corpus.mkdir()
        (self.corpus / "words").write_text("one\n")
        shutil.copy(repository / "recipes/template/cmd.sh", self.home)
        path = (repository / "recipes/template/path.sh").read_text()
        (self.home / "path.sh").write_text(path.replace("$recipe/../..", str(repository)))
        preamble = '#!/usr/bin/env bash\n# Title\n. "$(dirname "$0")/../path.sh"\n. "$utils/stage.sh"\n'
        stages = {f"stages/{name}.sh": f"{preamble}{body}\n" for name, body in STAGES.items()}
        for name, text in {"run.sh": RUN, "step.sh": STEP, "job.sh": JOB, **stages}.items():
            (self.home / name).write_text(text)
            (self.home / name).chmod(0o755)

    def start(self, *options, script="run.sh", corpus=True, **keywords):
        command = [self.home / script, "--work", "work", *(["--corpus", "corpus"] if corpus else []), *options]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.home.parent, **streams, **keywords)

    def run(self, *options, fails=False, **keywords):
        process = self.start(*options, **keywords)
        output = process.communicate(timeout=120)[0]
        assert bool(process.returncode) == fails, output
        return output

    def stages_run(self, *options):
        sections = self.run(*options).split("Stage ")[1:]
        return [int(section[0]) for section in sections if "done in" in section]

    def start_until_waiting(self, job, *options, **keywords):
        (self.home / f"wait.{job}").touch()
        process = self.start(*options, **keywords)
        wait_until(lambda: (self.home / "waiting").exists())
        return process

    def jobs_started(self):
        """Since the last call."""
        started = sorted((self.home / "started").read_text().split())
        (self.home / "started").write_text("")
        return started

    def result(self):
        return (self.work / "exp/b/all").read_text()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(name="wait_until")
def wait_until_fixture():
    return wait_until


@pytest.fixture(autouse=True, scope="session")
def commands_on_path():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        yield


@pytest.fixture(autouse=True, scope="session")
def children_hear_ctrl_c():
    """A shell that starts the tests in the background has them, and so their children, ignore it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def make_toy(tmp_path, repository):
    yield lambda name: Toy(tmp_path / name, repository)
    for flag in tmp_path.glob("*/recipe/wait.*"):
        flag.unlink()


@pytest.fixture
def toy(make_toy):
    return make_toy("it's a $JOB (1)")
