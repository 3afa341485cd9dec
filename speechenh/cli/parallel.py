"""One task over many files: on every core, with a progress bar on a terminal."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(task: Callable[[Item], Outcome], items: Sequence[Item], jobs: int, verb: str) -> Iterator[Outcome]:
    """The task's outcomes in the items' order, from `jobs` processes of one thread each (0: one a core)."""
    jobs = min(jobs or usable_cores(), len(items))
    with threadpool_limits(1):
        if jobs <= 1:
            yield from _with_progress(map(task, items), len(items), verb)
            return
        # Forked workers inherit the imports and the thread limit. Ctrl-C is left to this process.
        context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
        with ProcessPoolExecutor(jobs, context, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
            try:
                yield from _with_progress(pool.map(partial(_until_terminated, task), items), len(items), verb)
            except BrokenProcessPool:
                raise OSError("a worker was killed; if memory ran out, use fewer --jobs") from None
            except (KeyboardInterrupt, SystemExit):
                for worker in multiprocessing.active_children():
                    worker.terminate()
                raise


def _until_terminated(task: Callable[[Item], Outcome], item: Item) -> Outcome:
    """The pool would catch the exit that removes partial files, and go on to the next item."""
    try:
        return task(item)
    except SystemExit:
        os._exit(1)


def _with_progress(outcomes: Iterable[Outcome], total: int, verb: str) -> Iterable[Outcome]:
    if total < 2 or not sys.stderr.isatty():
        return outcomes
    from rich.console import Console
    from rich.progress import track

    return track(outcomes, verb, total, console=Console(stderr=True), transient=True)
