"""These run on the Slurm that .ci/slurm.sh starts, never on a cluster that happens to be in reach."""

import os
import signal
import subprocess

import pytest

pytestmark = pytest.mark.skipif(not os.environ.get("SPEECHENH_TEST_SLURM"), reason="run under .ci/slurm.sh")


@pytest.fixture
def launch(repository, tmp_path):
    return lambda *words: subprocess.Popen(
        [repository / "utils/slurm.py", *words], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    )


def in_queue(tmp_path):
    lines = subprocess.check_output(["squeue", "--noheader", "--array", "--format=%i %Z"], text=True).splitlines()
    return [line.split()[0] for line in lines if str(tmp_path) in line]


def test_resources_reach_the_scheduler(launch, tmp_path):
    options = "--mem 300M --num-threads 2 --time 7 --partition shared --max-jobs-run 1 JOB=2:3".split()  # noqa: SIM905
    assert launch(*options, "100% log/a.JOB.log", "scontrol", "show", "job", "$SLURM_JOB_ID").wait() == 0
    assert sorted(path.name for path in (tmp_path / "100% log").iterdir()) == ["a.2.log", "a.3.log"]
    log = (tmp_path / "100% log/a.3.log").read_text()
    for field in ("MinMemoryNode=300M", "CPUs/Task=2", "TimeLimit=00:07:00", "Partition=shared", "TaskThrottle=1"):
        assert field in log


def test_sbatchs_forms_and_kaldis_gpu_reach_the_scheduler(launch, tmp_path):
    options = "-pshared -t 7 -c2 --no-requeue --mem-per-cpu=100M -J mine --nice --mem 600M --gpu 2 -D /"
    assert launch(*options.split(), "a.log", "scontrol", "show", "job", "$SLURM_JOB_ID").wait() == 0
    log = (tmp_path / "a.log").read_text()
    for field in ("Partition=shared", "TimeLimit=00:07:00", "CPUs/Task=2", "Requeue=0", "MinMemoryCPU=300M"):
        assert field in log
    assert all(field in log for field in ("JobName=mine-", "Nice=100", "gpu:2"))


def test_jobs_past_max_array_size_run_and_fail_under_their_own_numbers(launch, tmp_path, monkeypatch):
    for name, value in {"SQUEUE_PARTITION": "shared", "SQUEUE_STATES": "suspended", "SBATCH_WAIT": "1"}.items():
        monkeypatch.setenv(name, value)
    errors = launch("JOB=5:12", "JOB/a.log", "echo", "job-JOB", ";", "test", "JOB", "!=", "12").communicate()[1]
    assert "1 of 8 jobs failed; see 12/a.log" in errors
    assert all(f"\njob-{job}\n" in (tmp_path / f"{job}/a.log").read_text() for job in range(5, 13))


def test_failures_and_refusals_are_reported(launch):
    assert "1 of 2 jobs failed; see a.2.log" in launch("JOB=1:2", "a.JOB.log", "test", "JOB", "=", "1").communicate()[1]
    assert "Slurm refused the jobs" in launch("--partition", "absent", "a.log", "true").communicate()[1]


def test_a_job_that_the_scheduler_kills_has_failed_whatever_an_old_log_says(launch, tmp_path, wait_until):
    (tmp_path / "a.2.log").write_text("# Ended (code 0) at some time\n")
    process = launch("--max-jobs-run", "1", "JOB=1:2", "a.JOB.log", "touch", "up", ";", "sleep", "60")
    wait_until((tmp_path / "up").exists)
    subprocess.run(["scancel", in_queue(tmp_path)[0].split("_")[0]], check=True)
    assert "2 of 2 jobs failed" in process.communicate()[1]
    assert "CANCELLED" in (tmp_path / "a.1.log").read_text()
    assert "Slurm ended this job" in (tmp_path / "a.2.log").read_text()


def test_ctrl_c_cancels_the_jobs(launch, tmp_path, wait_until, monkeypatch):
    monkeypatch.setenv("SCANCEL_PARTITION", "shared")
    process = launch("JOB=1:6", "a.JOB.log", "touch", "up", ";", "sleep", "60")
    wait_until((tmp_path / "up").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert in_queue(tmp_path) == []


def test_a_recipe_resumes_after_its_launcher_was_killed(toy, tmp_path):
    process = toy.start_until_waiting("b2", "--cmd", "slurm.py")
    children = subprocess.check_output(["pgrep", "-P", str(process.pid)], text=True).split()
    process.send_signal(signal.SIGSTOP)
    os.killpg(os.getpgid(int(children[0])), signal.SIGKILL)  # as when the login node goes down
    process.kill()
    process.communicate()
    assert in_queue(tmp_path)
    toy.run("--stop-stage", "1")
    assert in_queue(tmp_path) == []
    (toy.home / "wait.b2").unlink()
    toy.run("--cmd", "slurm.py")
    assert toy.result() == "1 one\n2 one\n"
