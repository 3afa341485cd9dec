#!/usr/bin/env python3
"""Run jobs as a Slurm job array, and wait for them.

Usage: slurm.py [--mem M] [--num-threads N] [--time T] [--partition P] [--max-jobs-run N] [JOB=1:N] LOG COMMAND...
 e.g.: slurm.py --mem 2G --time 1:00:00 JOB=1:40 exp/log/count.JOB.log wc -l data/split/JOB/text

Any other `--name VALUE`, such as --account or --qos, goes to sbatch. Ctrl-C cancels the jobs.
"""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from launching import Launch, end_log, last_line, refuse

FILE_SYSTEM_LAG = 10  # seconds for which a network file system may hide the end of a finished job's log


def queued(name: str) -> dict[int, str] | None:
    """The state of each task that is still queued or running; None while the controller does not answer."""
    query = ["squeue", "--me", "--all", "--array", "--noheader", f"--name={name}", "--format=%K %T %R"]
    answer = subprocess.run(query, capture_output=True, text=True)
    tasks = (line.partition(" ") for line in answer.stdout.splitlines())
    return None if answer.returncode else {int(task): state for task, _, state in tasks}


def cancel(name: str) -> None:
    """Cancel an array, and wait until it has stopped writing."""
    subprocess.run(["scancel", f"--user={os.getuid()}", f"--name={name}"], check=False)
    while queued(name):
        time.sleep(0.2)


def cancel_recorded(records: Path) -> None:
    """Cancel the arrays whose launcher was killed before it could."""
    for record in records.glob("*"):
        cancel(record.name)
        record.unlink(missing_ok=True)


def scheduler_log(log: Path) -> Path:
    return log.with_name(f"{log.name}.slurm")


def submit(launch: Launch, name: str) -> None:
    """Each task runs its job through run.py, so logs and quoting are those of a local run."""
    for job in launch.jobs:
        launch.log(job).parent.mkdir(parents=True, exist_ok=True)
        launch.log(job).unlink(missing_ok=True)
    local = shlex.join([sys.executable, str(Path(__file__).resolve().with_name("run.py"))])
    task = f"{launch.index}=$SLURM_ARRAY_TASK_ID" if launch.index else ""
    arguments = shlex.join([launch.log_pattern, *launch.words])
    script = f"#!/bin/sh\nexec {local} --num-threads {launch.threads} {task} {arguments} 2>/dev/null\n"
    output = str(scheduler_log(Path(launch.log_pattern))).replace("%", "%%")
    sbatch = [
        "sbatch",
        f"--job-name={name}",
        f"--array={launch.jobs[0]}-{launch.jobs[-1]}%{launch.most_running}",
        f"--cpus-per-task={launch.threads}",
        f"--output={output.replace(launch.index, '%a') if launch.index else output}",
        "--nodes=1",
        "--ntasks=1",
        "--export=ALL",
        *(f"{flag}={value}" for flag, value in launch.options.items()),
    ]
    answer = subprocess.run(sbatch, input=script, capture_output=True, text=True)
    if answer.returncode:
        refuse(f"Slurm refused the jobs: {answer.stderr.strip()}")


def wait(launch: Launch, name: str) -> None:
    while (tasks := queued(name)) != {}:
        if tasks:
            launch.show_progress(len(launch.jobs) - len(tasks), min(tasks), tasks[min(tasks)])
        else:
            launch.show_progress(0, launch.jobs[0], "squeue does not answer")
        time.sleep(min(10, 0.1 + (time.monotonic() - launch.started) / 20))


def failures(launch: Launch) -> list[int]:
    """A job succeeded only if its log says so. What Slurm had to say about the others goes into their logs."""
    deadline = time.monotonic() + FILE_SYSTEM_LAG
    failed = []
    for job in launch.jobs:
        log = launch.log(job)
        while not (ending := last_line(log)).startswith("# Ended") and time.monotonic() < deadline:
            time.sleep(0.5)
        if not ending.startswith("# Ended (code 0)"):
            failed.append(job)
            remark = last_line(scheduler_log(log))
            if remark or not ending.startswith("# Ended"):
                with log.open("a") as stream:
                    stream.write(f"# Slurm ended this job: {remark or 'it was cancelled, or its node failed'}\n")
                end_log(log, 1, time.monotonic() - launch.started)
        scheduler_log(log).unlink(missing_ok=True)
    return failed


def run(launch: Launch) -> list[int]:
    """The jobs that failed."""
    stem = "".join(filter(str.isalnum, Path(launch.log_pattern).name.split(".")[0]))
    name = f"{stem}-{os.urandom(5).hex()}"  # known before sbatch answers, so that an early Ctrl-C can cancel too
    records = os.environ.get("SPEECHENH_SLURM_RECORDS")
    if records:
        Path(records).mkdir(exist_ok=True)
        Path(records, name).touch()
    try:
        submit(launch, name)
        wait(launch, name)
    except KeyboardInterrupt:
        cancel(name)
        sys.exit(130)
    if records:
        Path(records, name).unlink()
    return failures(launch)


if __name__ == "__main__":
    if sys.argv[1:] in (["--help"], ["-h"]):
        print(__doc__)
        sys.exit()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    request = Launch(sys.argv[1:])
    if not shutil.which("sbatch"):
        refuse("sbatch is not on PATH; start the recipe on a Slurm login node, or use --cmd run.py")
    try:
        request.exit(run(request))
    except OSError as error:
        refuse(str(error))
