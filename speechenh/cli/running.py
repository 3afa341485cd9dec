"""Runs a command so that bad input ends in one message and a non-zero exit."""

import ctypes
import signal
import sys

from cyclopts import App

from speechenh.errors import InputError


def describe(error: InputError | OSError) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def keep_freed_memory() -> None:
    """By default glibc hands large arrays back to the system when freed, and faulting them in again is slow."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        for setting, megabytes in ((trim_threshold, 256), (top_pad, 64), (mmap_threshold, 32)):
            mallopt(setting, megabytes << 20)


def run(app: App, arguments: list[str]) -> None:
    keep_freed_memory()
    # As an exception, so that a cancelled job removes its partial files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(arguments)
    except (InputError, OSError) as error:
        sys.exit(f"speechenh: {describe(error)}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
