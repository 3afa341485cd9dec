"""Runs a command so that bad input ends in one message and a non-zero exit."""

import signal
import sys

from cyclopts import App

from speechenh.errors import InputError


def describe(error: InputError | OSError) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def run(app: App, arguments: list[str]) -> None:
    # As an exception, so that a cancelled job removes its partial files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(arguments)
    except (InputError, OSError) as error:
        sys.exit(f"speechenh: {describe(error)}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
