"""Where audio comes from: a file, standard input, a command's output or an entry of a Kaldi archive."""

import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from speechenh.errors import InputError
from speechenh.io.containers import chunks_of, read_at
from speechenh.io.temporary import temporary

UNKNOWN_LENGTH = b"\xff\xff\xff\xff"
OTHER_FILE = re.compile(rb"\0?(RIFF|RF64|FORM|fLaC|OggS|\x1aE\xdf\xa3|....ftyp|\xff...\0{9}.*(Xing|Info))", re.DOTALL)
METADATA_START = re.compile(rb"\0?([\w ]{4}...\0|ID3|TAG|APETAGEX|<\?xml)", re.DOTALL)


@dataclass(frozen=True)
class AudioSource:
    """A value of wav.scp (a path, `command |` or `archive:offset`) and a span of it in seconds, perhaps of one channel.

    A `Path` is always a file, whatever its name looks like.
    """

    location: str | Path
    start: float = 0.0
    end: float | None = None
    channel: int | None = None
    is_exact: bool = True  # else a lossy decoder may seek, and be a little off while it settles

    def __str__(self) -> str:
        return str(self.location)

    @property
    def is_segment(self) -> bool:
        return (self.start, self.end, self.channel) != (0, None, None)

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


def as_location(place: str | Path) -> str:
    """As a value of wav.scp. A file's name that would read as a command or an archive entry gets `/.` added."""
    if isinstance(place, str):
        return place
    location = str(place.absolute())
    return location if AudioSource(location).file == place.absolute() else f"{location}/."


@contextmanager
def as_file(source: AudioSource) -> Iterator[Path]:
    """Yield a regular file with the source's bytes, since enhancement reads its input twice."""
    path = Path(source.location)
    with ExitStack() as stack:
        try:
            if source.file != path or str(path) == "-" or not path.is_file() or _false_length_at(path) is not None:
                path = stack.enter_context(temporary())
                with path.open("wb") as copy:
                    _copy(source, copy)
                _mend_length(path)
        except OSError as error:
            raise InputError(f"{source}: {error.strerror}") from error
        yield path


def _copy(source: AudioSource, copy: IO[bytes]) -> None:
    if source.command is not None:
        _run(source.command, copy)
    elif source.archive_entry:
        archive, offset = source.archive_entry
        with archive.open("rb") as stream:
            header = read_at(stream, offset, 8)
            if not header.startswith(b"RIFF"):
                raise InputError(f"{source}: no WAV data starts at this offset")
            copy.write(header + read_at(stream, offset + 8, int.from_bytes(header[4:], "little")))
    elif str(source) == "-":
        shutil.copyfileobj(sys.stdin.buffer, copy)
    else:
        with Path(source.location).open("rb") as stream:
            shutil.copyfileobj(stream, copy)


def _mend_length(path: Path) -> None:
    if (position := _false_length_at(path)) is not None:
        with path.open("r+b") as copy:
            for field in (4, position):
                copy.seek(field)
                copy.write(UNKNOWN_LENGTH)


def _run(command: str, output: IO[bytes]) -> None:
    if not shutil.which("bash"):
        raise InputError(f"{command}|: a command in wav.scp needs bash, which is not on PATH")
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
        for chunk in chunks_of(stream):
            if chunk.name == b"data":
                following = read_at(stream, chunk.start + chunk.size, 64)
                is_other = METADATA_START.match(following) or OTHER_FILE.match(following)
                return None if len(following) < 64 or is_other else chunk.start - 4
    return None
