"""Recordings that are decoded once for all their segments: commands, and codecs that cannot seek to a sample.

The copies are files without a name, so they end with the process.
"""

import mmap
import tempfile
import threading
import weakref
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from speechenh.arrays import Floats
from speechenh.io.audio_file import AudioFile
from speechenh.io.audio_source import AudioSource

MOST_COPIES, MOST_SAMPLES = 100, 2**29  # 2 GB, besides the newest
_copies: dict[Hashable, AudioFile] = {}  # the least recently used first
_lock = threading.Lock()


class _Samples:
    def __init__(self, audio: AudioFile) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as anyone may read it)
        weakref.finalize(self, self._file.close)
        for chunk in audio.chunks(2**16):
            self._file.write(chunk.tobytes())
        self._file.flush()
        self._row: np.dtype[Any] = np.dtype((chunk.dtype, (audio.channels,)))

    def __call__(self, first: int, frames: int, size: int) -> Iterator[Floats]:
        """Mapped, not read: threads and forked workers would share the file's position."""
        for start in range(first, first + frames, size):
            offset, length = start * self._row.itemsize, min(size, first + frames - start) * self._row.itemsize
            skip = offset % mmap.ALLOCATIONGRANULARITY
            with mmap.mmap(self._file.fileno(), skip + length, access=mmap.ACCESS_READ, offset=offset - skip) as view:
                piece = np.frombuffer(view, self._row, offset=skip).copy()
            yield piece


def find(source: AudioSource) -> AudioFile | None:
    with _lock:
        if copy := _copies.pop(key := _key(source), None):
            _copies[key] = copy
        return copy


def add(source: AudioSource, audio: AudioFile) -> AudioFile:
    copy = replace(audio, path=None, decoder=_Samples(audio))
    with _lock:
        while len(_copies) >= MOST_COPIES or sum(old.frames * old.channels for old in _copies.values()) > MOST_SAMPLES:
            del _copies[next(iter(_copies))]
        _copies[_key(source)] = copy
    return copy


def _key(source: AudioSource) -> Hashable:
    version = None
    with suppress(OSError):  # opening will report it
        if status := source.file and source.file.stat():
            version = status.st_ino, status.st_mtime_ns, status.st_size
    return source.location, Path.cwd(), version
