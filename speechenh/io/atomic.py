"""Outputs that appear whole or not at all. Whether one may replace a file is for `overwriting` to say."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from speechenh.io.temporary import PREFIX, temporary


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield an empty file that replaces `path`, and takes over its permissions, if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and not path.is_file():
        raise OSError(errno.EEXIST, "exists, and is not a regular file", os.fspath(path))
    old = path.stat() if path.exists() else None
    # The suffix stays, for writers that go by it.
    with _blamed_on(path), temporary(path.parent, path.suffix[:16], 0o600 if old else 0o666) as partial:
        yield partial
        _replace(partial, path, old)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder whose files move into `path` if the block succeeds. Other files there stay."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with _blamed_on(path), temporary(path if path.exists() else path.parent, mode=None) as partial:
        yield partial
        if not path.exists():
            partial.rename(path)
            return
        for name in files_below(partial):
            (target := path / name).parent.mkdir(parents=True, exist_ok=True)
            _replace(partial / name, target, target.stat() if target.exists() else None)


def files_below(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _replace(partial: Path, path: Path, old: os.stat_result | None) -> None:
    if old:
        with partial.open("r+b") as stream:  # a power cut must not lose both versions
            os.fsync(stream.fileno())
        if hasattr(os, "chown"):
            for owner in (-1, old.st_uid):  # any member may keep the group; only root the owner
                with suppress(OSError):
                    os.chown(partial, owner, old.st_gid)
        with suppress(PermissionError):  # a memory card's file system has no modes
            partial.chmod(stat.S_IMODE(old.st_mode))
    partial.replace(path)


@contextmanager
def _blamed_on(path: Path) -> Iterator[None]:
    """Errors name the output, not its temporary file."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or PREFIX in str(error.filename)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
