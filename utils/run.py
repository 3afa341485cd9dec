#!/usr/bin/env python3
"""Run jobs on this machine, with jobs times threads never above its cores.

Usage: run.py [--num-threads N] [--gpu N] [--max-jobs-run N] [JOB=1:N] LOG COMMAND...
 e.g.: run.py JOB=1:4 exp/log/count.JOB.log cat data/split/JOB/text \\| wc -l

With --gpu N, each running job has N GPUs to itself, through CUDA_VISIBLE_DEVICES.
Options meant for a queue, such as --mem, are ignored. Every job runs to its end; any failure exits 1.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

from launching import Launch, end_log, refuse
from resources import usable_cores

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "SPEECHENH_GRANTED_THREADS")


def visible_gpus() -> list[str]:
    if (chosen := os.getenv("CUDA_VISIBLE_DEVICES")) is not None:
        return [device for device in chosen.split(",") if device not in ("", "-1", "NoDevFiles")]
    if not shutil.which("nvidia-smi"):
        return []
    listed = subprocess.run(["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], capture_output=True, text=True)
    return [] if listed.returncode else listed.stdout.split()


def free_slots(launch: Launch) -> list[dict[str, str]]:
    """The environment of each job that may run at once."""
    threads = min(launch.threads, usable_cores())
    slots = [dict.fromkeys(THREAD_VARIABLES, str(threads))] * min(launch.most_running, usable_cores() // threads)
    if not launch.gpus:
        return slots
    gpus = visible_gpus()
    shares = [gpus[first : first + launch.gpus] for first in range(0, len(gpus) - launch.gpus + 1, launch.gpus)]
    # With too few GPUs, one job runs at a time, and it is for the job to manage or to say what it lacks.
    return [
        slot | {"CUDA_VISIBLE_DEVICES": ",".join(share)} for slot, share in zip(slots, shares, strict=False)
    ] or slots[:1]


def start(launch: Launch, job: int, variables: dict[str, str]) -> subprocess.Popen[bytes]:
    log, command = launch.log(job), launch.command(job)
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_bytes(os.fsencode(f"# {command}\n# Started at {time.ctime()} on {os.uname().nodename}\n#\n"))
    with log.open("a") as stream:
        return subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=stream,
            stderr=stream,
            env=os.environ | variables,
        )


def run(launch: Launch) -> list[int]:
    """The jobs that failed."""
    slots = free_slots(launch)
    waiting, failed = list(launch.jobs), []
    running: dict[int, tuple[subprocess.Popen[bytes], float, dict[str, str]]] = {}
    try:
        while waiting or running:
            while waiting and slots:
                job, slot = waiting.pop(0), slots.pop(0)
                running[job] = start(launch, job, slot), time.monotonic(), slot
            launch.show_progress(len(launch.jobs) - len(waiting) - len(running), min(running))
            time.sleep(min(0.05, 0.002 + (time.monotonic() - launch.started) / 100))
            for job, (process, started, slot) in list(running.items()):
                if (code := process.poll()) is not None:
                    del running[job]
                    slots.append(slot)
                    end_log(launch.log(job), code if code >= 0 else 128 - code, time.monotonic() - started)
                    failed += [job] if code else []
    finally:
        for job, (process, started, _) in running.items():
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
