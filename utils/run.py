#!/usr/bin/env python3
"""Run jobs on this machine, with jobs times threads never above its cores.

Usage: run.py [--num-threads N] [--max-jobs-run N] [JOB=1:N] LOG COMMAND...
 e.g.: run.py JOB=1:4 exp/log/count.JOB.log cat data/split/JOB/text \\| wc -l

Options meant for a queue, such as --mem, are ignored. Every job runs to its end; any failure exits 1.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

from launching import Launch, end_log, refuse

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "SPEECHENH_GRANTED_THREADS")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def start(launch: Launch, job: int, threads: int) -> subprocess.Popen[bytes]:
    log, command = launch.log(job), launch.command(job)
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_bytes(os.fsencode(f"# {command}\n# Started at {time.ctime()} on {os.uname().nodename}\n#\n"))
    with log.open("a") as stream:
        return subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=stream,
            stderr=stream,
            env=os.environ | dict.fromkeys(THREAD_VARIABLES, str(threads)),
        )


def run(launch: Launch) -> list[int]:
    """The jobs that failed."""
    threads = min(launch.threads, usable_cores())
    slots = min(launch.most_running, usable_cores() // threads)
    waiting, failed = list(launch.jobs), []
    running: dict[int, tuple[subprocess.Popen[bytes], float]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < slots:
                job = waiting.pop(0)
                running[job] = start(launch, job, threads), time.monotonic()
            launch.show_progress(len(launch.jobs) - len(waiting) - len(running), min(running))
            time.sleep(min(0.05, 0.002 + (time.monotonic() - launch.started) / 100))
            for job, (process, started) in list(running.items()):
                if (code := process.poll()) is not None:
                    del running[job]
                    end_log(launch.log(job), code if code >= 0 else 128 - code, time.monotonic() - started)
                    failed += [job] if code else []
    finally:
        for job, (process, started) in running.items():
            process.terminate()
            with suppress(OSError):
                end_log(launch.log(job), 128 + signal.SIGTERM, time.monotonic() - started)
    return failed


if __name__ == "__main__":
    if sys.argv[1:] in (["--help"], ["-h"]):
        print(__doc__)
        sys.exit()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    request = Launch(sys.argv[1:])
    try:
        request.exit(run(request))
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        refuse(f"cannot write {request.log_pattern}: {error.strerror}")
