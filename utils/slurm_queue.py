"""Finding and cancelling a job array. It goes by a name that is known before sbatch answers."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

DEFAULT_MAX_ARRAY_SIZE = 1001
CANCEL_PATIENCE = 60  # seconds; Slurm's default KillWait is 30


class CancelError(Exception):
    """Jobs may still be running."""


def call(*words: str, script: str = "") -> subprocess.CompletedProcess[str]:
    """Run a Slurm command without the user's default filters, which would hide jobs from it."""
    unwanted = re.compile(r"SQUEUE_|SCANCEL_|SBATCH_WAIT$")
    environment = {name: value for name, value in os.environ.items() if not unwanted.match(name)}
    if words[0] != "sbatch":
        environment.pop("SLURM_CLUSTERS", None)
    return subprocess.run(words, input=script, env=environment, capture_output=True, text=True)


def most_tasks(clusters: str) -> int:
    """How many tasks an array may hold on each of the clusters, which is also one more than its highest index."""
    limits = []
    for cluster in clusters.split(","):
        config = call("scontrol", *on_clusters(cluster), "show", "config").stdout
        found = re.findall(r"(?:MaxArraySize|max_array_tasks) *= *([1-9]\d*)", config)
        limits += [int(limit) for limit in found] or [DEFAULT_MAX_ARRAY_SIZE]
    return min(limits)


def on_clusters(clusters: str) -> list[str]:
    return [f"--clusters={clusters}"] if clusters else []


class Array(NamedTuple):
    name: str
    clusters: str  # as sbatch was told; empty for this one
    records: Path | None  # where a recipe's driver looks for arrays that outlived their launcher

    def tasks(self, *filters: str) -> dict[int, str] | None:
        """The state and reason of each task that is queued or running; None while the controller does not answer."""
        query = ["--me", "--all", "--array", "--noheader", f"--name={self.name}", "--format=%K %T %R", *filters]
        answer = call("squeue", *on_clusters(self.clusters), *query)
        rows = re.findall(r"^(\d+) (.*)", answer.stdout, re.MULTILINE)  # --clusters adds headings
        return None if answer.returncode else {int(task): state for task, state in rows}

    def record(self) -> None:
        if self.records:
            self.records.mkdir(exist_ok=True)
            (self.records / self.name).write_text(self.clusters)

    def forget(self) -> None:
        if self.records:
            (self.records / self.name).unlink(missing_ok=True)

    def cancel(self) -> None:
        """Cancel the array, and wait until it has stopped writing. Its record stays unless that is certain."""
        scancel = ["scancel", *on_clusters(self.clusters), f"--user={os.getuid()}", f"--name={self.name}"]
        started, problem, announced = time.monotonic(), "", False
        with suppress(KeyboardInterrupt):  # a second Ctrl-C gives up
            while (waited := time.monotonic() - started) < CANCEL_PATIENCE:
                try:
                    answer = call(*scancel)
                    if self.tasks() == {}:
                        self.forget()
                        return
                except OSError as error:
                    problem = str(error)
                    break
                problem = answer.stderr.strip()
                if answer.returncode and not announced:
                    announced = True
                    print(f"{problem}; trying again for {CANCEL_PATIENCE} s", file=sys.stderr, flush=True)
                time.sleep(0.2 + waited / 5)
        advice = f", and then delete {self.records / self.name}" if self.records else ""
        raise CancelError(
            f"could not cancel the Slurm jobs {self.name} ({problem or 'they are still in the queue'}). "
            f"Run `{' '.join(scancel)}`{advice}"
        )


def cancel_recorded(records: Path) -> None:
    """Cancel the arrays whose launcher could not."""
    for record in sorted(records.glob("*")):
        Array(record.name, record.read_text(), records).cancel()
