"""Outputs that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def _hidden_beside(path: Path) -> Path:
    # Short, so that a name at the file system's limit still fits; the suffix stays for writers that go by it.
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.parent / f".partial-{secrets.token_hex(6)}{path.suffix[:16]}"


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds."""
    partial = _hidden_beside(path)
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, os.fspath(partial)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder that replaces `path`, with all it holds, if the block succeeds."""
    partial, previous = _hidden_beside(path), _hidden_beside(path)
    partial.mkdir()
    try:
        yield partial
        if path.is_dir():
            path.rename(previous)
        partial.rename(path)
        shutil.rmtree(previous, ignore_errors=True)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
