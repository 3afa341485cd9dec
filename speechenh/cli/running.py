"""Runs a command so that bad input ends in one message and a non-zero exit."""

import ctypes
import io
import signal
import sys
from collections.abc import Callable, Sequence

from speechenh.errors import InputError
from speechenh.extras import advice_for

USER_ERRORS = (InputError, OSError, MemoryError, ImportError)


def describe(error: Exception, extra: str | None = None) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    for cause in (error, error.__cause__):  # Cyclopts wraps a command's failed import
        if isinstance(cause, ModuleNotFoundError) and cause.name:
            return advice_for(cause.name, extra)
    return "out of memory" if isinstance(error, MemoryError) else str(error)


def few(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (", ..." if len(names) > most else "")


def keep_freed_memory() -> None:
    """By default glibc hands large arrays back to the system when freed, and faulting them in again is slow."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        for setting, megabytes in ((trim_threshold, 256), (top_pad, 64), (mmap_threshold, 32)):
            mallopt(setting, megabytes << 20)


def _exit_once(number: int, _frame: object) -> None:
    """A second signal, as a pool sends once any worker has gone, must not cut the clearing up short."""
    if not isinstance(sys.exception(), SystemExit):
        sys.exit(128 + number)


def exit_on_signals() -> None:
    """As an exception, so that a cancelled job removes its partial files. Under nohup a hang-up stays ignored."""
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), _exit_once)


def run(app: Callable[[list[str]], object], arguments: list[str], extra: str | None = None) -> None:
    """`extra` brings every package that the command may miss; by default, each package's own is named."""
    keep_freed_memory()
    exit_on_signals()
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":  # a name need not fit the locale
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments)
    except USER_ERRORS as error:
        sys.exit(f"speechenh: {describe(error, extra)}")
    except RuntimeError as error:  # how pathlib reports links that lead in a circle, before Python 3.13
        if not isinstance(error.__context__, OSError):
            raise
        sys.exit(f"speechenh: {describe(error.__context__)}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
