"""Where audio comes from: a file, standard input, a command's output or an entry of a Kaldi archive."""

import io
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from speechenh.errors import InputError

UNKNOWN_LENGTH = b"\xff\xff\xff\xff"


@dataclass(frozen=True)
class AudioSource:
    """A value of wav.scp (a path, `command |` or `archive:offset`) and a span of it in seconds.

    A `Path` is always a file, whatever its name looks like.
    """

    location: str | Path
    start: float = 0.0
    end: float | None = None

    def __str__(self) -> str:
        return str(self.location)

    @property
    def command(self) -> str | None:
        text = self.location.rstrip() if isinstance(self.location, str) else ""
        return text[:-1] if text.endswith("|") else None

    @property
    def archive_entry(self) -> tuple[Path, int] | None:
        match = re.fullmatch(r"(.+):(\d+)", self.location) if isinstance(self.location, str) else None
        return (Path(match[1]), int(match[2])) if match else None

    @property
    def file(self) -> Path | None:
        """The file that holds the audio; None for a command."""
        if self.command is not None:
            return None
        return self.archive_entry[0] if self.archive_entry else Path(self.location)

    def files_read(self) -> list[Path]:
        """The file, or each word of the command that might name one."""
        if self.file:
            return [Path("/dev/stdin") if str(self) == "-" else self.file]
        words = shlex.shlex(self.command, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        with suppress(ValueError):  # bash will report the bad quoting
            return [Path(word) for word in words]
        return []


@contextmanager
def as_file(source: AudioSource) -> Iterator[Path]:
    """Yield a regular file with the source's bytes, since enhancement reads its input twice."""
    path = Path(source.location)
    try:
        if source.file == path and str(path) != "-" and path.is_file() and _false_length_at(path) is None:
            copy = None
        else:
            copy = _copy_of(source)
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from error
    if copy is None:
        yield path
        return
    with copy:
        yield Path(copy.name)


def _copy_of(source: AudioSource) -> IO[bytes]:
    copy = tempfile.NamedTemporaryFile(prefix="speechenh-")  # noqa: SIM115 (the caller closes it)
    if source.command is not None:
        _run(source.command, copy)
    elif source.archive_entry:
        archive, offset = source.archive_entry
        with archive.open("rb") as stream:
            stream.seek(offset)
            header = stream.read(8)
            if not header.startswith(b"RIFF"):
                raise InputError(f"{source}: no WAV data starts at this offset")
            copy.write(header + stream.read(int.from_bytes(header[4:], "little")))
    elif str(source) == "-":
        shutil.copyfileobj(sys.stdin.buffer, copy)
    else:
        with Path(source.location).open("rb") as stream:
            shutil.copyfileobj(stream, copy)
    copy.flush()
    if (position := _false_length_at(Path(copy.name))) is not None:
        for field in (4, position):
            copy.seek(field)
            copy.write(UNKNOWN_LENGTH)
        copy.flush()
    return copy


def _run(command: str, output: IO[bytes]) -> None:
    shell = ["bash", "-o", "pipefail", "-c", command]
    result = subprocess.run(shell, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE, check=False)
    if result.returncode:
        last_words = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"{command}|: the command failed with status {result.returncode}. {last_words}".strip())


def _false_length_at(path: Path) -> int | None:
    """The position of a WAV file's data length, if more audio follows than it declares.

    A program that writes to a pipe cannot go back to fill the length in. libsndfile copes with one that is
    too long, but would stop at one that is too short.
    """
    with path.open("rb") as stream:
        header = stream.read(12)
        if header[:4] + header[8:] != b"RIFFWAVE":
            return None
        while len(chunk := stream.read(8)) == 8:
            size = int.from_bytes(chunk[4:], "little")
            position = stream.tell() - 4
            stream.seek(size, io.SEEK_CUR)
            if chunk.startswith(b"data"):
                following = stream.read(64)
                is_metadata = re.match(rb"\0?([\w ]{4}...\0|ID3|TAG|APETAGEX|<\?xml)", following, re.DOTALL)
                return None if len(following) < 64 or is_metadata else position
            stream.seek(size % 2, io.SEEK_CUR)
    return None
