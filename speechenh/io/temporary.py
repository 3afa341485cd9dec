"""Temporary files that do not pile up: the next run removes what a killed one left in the same folder."""

import os
import platform
import secrets
import shutil
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

PREFIX = ".speechenh-partial-"
HOST = f"{zlib.crc32(platform.node().encode()):08x}"
ABANDONED_SECONDS = 24 * 3600  # for another host's files, since not every shared file system shares its locks


@contextmanager
def temporary(folder: Path | None = None, suffix: str = "", mode: int | None = 0o600) -> Iterator[Path]:
    """Yield a new hidden file with this mode, or a folder if the mode is None. It is locked while in use."""
    is_shared = folder is None
    folder = folder or Path(tempfile.gettempdir())
    _remove_abandoned(folder.absolute())
    while True:
        path = folder / f"{PREFIX}{HOST}-{secrets.token_hex(6)}{suffix}"
        try:
            if mode is None:
                path.mkdir(0o700 if is_shared else 0o777)
            else:
                path.touch(mode, exist_ok=False)
            with _locked(path, wait=True):
                if path.exists():  # another run may have taken it for abandoned just before the lock
                    yield path
                    return
        finally:
            _remove(path)


@contextmanager
def _locked(path: Path, wait: bool = False) -> Iterator[bool]:
    """Yield whether the lock was won. It ends with its process, however that ends."""
    won = False
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # it is held or gone, or the file system has no locks
                descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_NONBLOCK)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
                won = True
        yield won


@cache
def _remove_abandoned(folder: Path) -> None:
    for path in folder.glob(f"{PREFIX}*"):
        with suppress(OSError):
            age = time.time() - path.stat().st_mtime
            if age > ABANDONED_SECONDS or path.name.startswith(PREFIX + HOST):
                with _locked(path) as won:
                    if won or (sys.platform == "win32" and age > ABANDONED_SECONDS):
                        _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()
