import os
import subprocess

import pytest

# What Kaldi's queue.pl and slurm.pl do to a job: words joined unquoted, the index replaced everywhere, PATH the only
# variable passed on, ./path.sh sourced, no folder made, and a last log line of their own.
KALDI_QUEUE = """#!/usr/bin/env bash
while [[ $1 = --* ]]; do shift 2; done
name=NONE last=1 status=0
if [[ $1 =~ ^([A-Z_]+)=1:([0-9]+)$ ]]; then name=${BASH_REMATCH[1]} last=${BASH_REMATCH[2]}; shift; fi
log=$1; shift; line="$*"
for job in $(seq "$last"); do
  env -i PATH="$PATH" bash -ec ". ./path.sh; ( ${line//$name/$job} ) >${log//$name/$job} 2>&1" || status=1
  echo "# Finished at $(date) with status $status" >>${log//$name/$job}
done
exit $status
"""


@pytest.fixture
def launch(repository, tmp_path):
    return lambda *words: subprocess.run(
        [repository / "utils/run.py", *words], cwd=tmp_path, capture_output=True, text=True
    )


def test_kaldis_command_line_and_log(launch, tmp_path):
    assert launch("--mem", "1G", "N=2:3", "log/a.N.log", "echo", "two  spaces N", "|", "tr", "s", "z").returncode == 0
    lines = (tmp_path / "log/a.3.log").read_text().splitlines()
    assert lines[0] == '# echo "two  spaces 3" | tr s z'
    assert lines[-2] == "two  zpacez 3"
    assert lines[-1].startswith("# Ended (code 0) at ")
    assert not (tmp_path / "log/a.1.log").exists()


def test_every_job_runs_to_its_end_and_a_failure_names_its_log(launch, tmp_path):
    result = launch("--max-jobs-run", "1", "JOB=1:3", "a.JOB.log", "touch", "ran.JOB", ";", "test", "JOB", "!=", "2")
    assert result.returncode == 1
    assert "1 of 3 jobs failed; see a.2.log" in result.stderr
    assert len(list(tmp_path.glob("ran.*"))) == 3
    assert "# Ended (code 1)" in (tmp_path / "a.2.log").read_text()


def test_a_failure_inside_a_pipe_and_a_kill_both_count(launch, tmp_path):
    assert launch("a.log", "false", "|", "cat").returncode == 1
    assert launch("a.log", "printf", "unended", ";", "kill", "-9", "$$").returncode == 1
    assert "unended\n# Ended (code 137)" in (tmp_path / "a.log").read_text()


@pytest.mark.parametrize("threads", [1, 2, 1000])
def test_jobs_times_threads_stay_within_the_cores(launch, tmp_path, threads):
    cores = os.cpu_count()
    note = "echo $OMP_NUM_THREADS >>use ; sleep 0.05 ; echo -$OMP_NUM_THREADS >>use"
    assert launch("--num-threads", str(threads), f"JOB=1:{cores + 2}", "JOB.log", *note.split()).returncode == 0
    changes = [int(line) for line in (tmp_path / "use").read_text().split()]
    assert changes[0] == min(threads, changes[0]) >= 1
    assert max(sum(changes[:end]) for end in range(len(changes))) <= cores


def test_each_running_job_has_gpus_of_its_own(launch, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7,8")
    claim = (
        "mkdir $CUDA_VISIBLE_DEVICES && echo $CUDA_VISIBLE_DEVICES >>seen && sleep 0.05 && rmdir $CUDA_VISIBLE_DEVICES"
    )
    assert launch("--gpu", "2", "JOB=1:4", "JOB.log", *claim.split()).returncode == 0
    assert {"4,5"} <= set((tmp_path / "seen").read_text().split()) <= {"4,5", "6,7"}


def test_sbatchs_options_are_ignored_locally(launch, tmp_path):
    assert launch("-p", "cpu", "--time=5", "JOB=1:1", "--exclusive", "a.log", "touch", "ran").returncode == 0
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [("JOB=1:2 a.log true", "share the log"), ("JOB=0:2 JOB.log true", "1 <= FIRST"), ("a.log", "LOG COMMAND")],
)
def test_bad_requests(launch, words, message):
    assert message in launch(*words.split()).stderr


def test_a_launcher_with_kaldis_habits_serves_as_cmd(make_toy):
    toy = make_toy("JOBS")
    (toy.home / "queue.pl").write_text(KALDI_QUEUE)
    (toy.home / "queue.pl").chmod(0o755)
    (toy.home / "fail.b2").touch()
    assert "| b2 broke" in toy.run("--cmd", "recipe/queue.pl --mem 2G", fails=True)
    (toy.home / "fail.b2").unlink()
    toy.run("--cmd", "recipe/queue.pl --mem 2G")
    assert toy.result() == "1 one\n2 one\n"
