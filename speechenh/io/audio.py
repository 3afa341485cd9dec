"""Reading and writing audio, whole or in chunks."""

import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from pathlib import Path

import numpy as np
import soundfile
import soxr

from speechenh.arrays import Floats
from speechenh.errors import InputError
from speechenh.io.atomic import atomic_file
from speechenh.io.audio_source import AudioSource, as_file

MIN_RATE, MAX_RATE, MAX_CHANNELS, MAX_HOURS = 8000, 192000, 32, 24
FORMAT_OF_SUFFIX = {
    **{f".{name.lower()}": name for name in ("WAV", "FLAC", "OGG", "MP3", "AIFF", "AU", "CAF", "W64", "RF64", "NIST")},
    **{".sph": "NIST", ".aif": "AIFF", ".aifc": "AIFF", ".snd": "AU", ".oga": "OGG", ".opus": "OGG", ".voc": "VOC"},
    **{".wave": "WAV", ".wv1": "NIST", ".wv2": "NIST", ".htk": "HTK", ".sf": "IRCAM", ".paf": "PAF"},
}
# Listed with a folder's audio, so that each gets the advice to convert it and none is passed over in silence.
FOREIGN_SUFFIXES = {".m4a", ".mp4", ".aac", ".wma", ".webm", ".mkv", ".mka", ".mov", ".amr", ".3gp", ".ac3", ".wv"}
FLOAT_SUBTYPES = ("FLOAT", "DOUBLE")
SEGMENT_OVERSHOOT_SECONDS = 0.5  # as Kaldi's extract-segments
TAG_BYTES = 2048
UNRECOGNISED_FORMAT = 1  # libsndfile's error code
UNKNOWN_FRAMES = 2**62  # libsndfile reports more than this when a stream's header has no length


def check_limits(name: str, rate: float, channels: int, frames: int) -> None:
    if not (isinstance(rate, Real) and MIN_RATE <= rate <= MAX_RATE):
        raise InputError(f"{name}: the sample rate is {rate!r} Hz; it must be {MIN_RATE} to {MAX_RATE} Hz")
    if channels > MAX_CHANNELS:
        raise InputError(f"{name}: {channels} channels; the limit is {MAX_CHANNELS}")
    if frames > MAX_HOURS * 3600 * rate:
        raise InputError(f"{name}: {frames / rate / 3600:.1f} hours long; the limit is {MAX_HOURS} hours")
    if frames <= 0 or channels == 0:
        raise InputError(f"{name}: holds no samples")


def check_finite(name: str, samples: Floats) -> None:
    if not np.isfinite(samples).all():
        raise InputError(f"{name}: holds NaN or infinite samples")


@dataclass(frozen=True)
class AudioFile:
    """Audio within the limits, which can be read any number of times."""

    name: str
    path: Path
    rate: int
    channels: int
    first: int
    frames: int
    format: str
    subtype: str

    def chunks(self, size: int) -> Iterator[Floats]:
        """Finite (frames, channels) arrays of `size` frames; the last may be shorter."""
        dtype = "float64" if self.subtype == "DOUBLE" else "float32"
        with _decoding(self.name), self.path.open("rb", 0) as stream, _InOrder(os.dup(stream.fileno())) as file:
            if self.first:
                file.seek(self.first)
            for done in range(0, self.frames, size):
                chunk = file.read(wanted := min(size, self.frames - done), dtype, always_2d=True)
                if len(chunk) < wanted and (self.format != "MP3" or not done + len(chunk)):
                    raise InputError(f"{self.name}: damaged audio (samples are missing). {_conversion(self.name)}")
                check_finite(self.name, chunk)
                if self.first + done + wanted == file.frames and self.format in ("MP3", "OGG"):
                    self._check_nothing_follows(stream.tell())
                if len(chunk):  # an MP3's length is an estimate
                    yield chunk

    def _check_nothing_follows(self, position: int) -> None:
        """libsndfile stops at the end of the first of joined streams, and where it guesses that an MP3 ends."""
        size = self.path.stat().st_size
        if size - position > TAG_BYTES + size // 100:
            raise InputError(f"{self.name}: holds more than its header says. {_conversion(self.name)}")


class _InOrder(soundfile.SoundFile):
    """soundfile seeks after each read of a seekable file, which upsets the MP3 decoder."""

    def seekable(self) -> bool:
        return False


def _open(path: Path, mode: str = "r", **layout: int | str) -> soundfile.SoundFile:
    return soundfile.SoundFile(bytes(path), mode, **layout)  # bytes: a name need not be valid UTF-8


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    try:
        yield
    except (soundfile.LibsndfileError, TypeError) as error:  # TypeError: a .raw file, which has no header
        if getattr(error, "code", UNRECOGNISED_FORMAT) != UNRECOGNISED_FORMAT:
            raise InputError(f"{name}: damaged audio ({getattr(error, 'error_string', error)})") from error
        raise InputError(f"{name}: damaged, or not a format that libsndfile reads. {_conversion(name)}") from error


def _conversion(name: str) -> str:
    return f"Convert it with: {shlex.join(['ffmpeg', '-i', name, f'{Path(name).stem}-converted.wav'])}"


@contextmanager
def open_audio(source: Path | AudioSource) -> Iterator[AudioFile]:
    source = source if isinstance(source, AudioSource) else AudioSource(Path(source))
    name = str(source)
    with as_file(source) as path:
        if path.stat().st_size == 0:
            raise InputError(f"{name}: the file is empty")
        with _decoding(name), _open(path) as file:
            rate, channels, total, container = file.samplerate, file.channels, file.frames, (file.format, file.subtype)
        if total > UNKNOWN_FRAMES:
            raise InputError(f"{name}: cut short, or its header gives no length. {_conversion(name)}")
        first, last = round(source.start * rate), total if source.end is None else round(source.end * rate)
        if (first and first >= total) or last > total + SEGMENT_OVERSHOOT_SECONDS * rate:
            raise InputError(f"{name}: {total / rate:.2f} s long, but a segment spans {source.start} to {source.end} s")
        frames = min(last, total) - first
        check_limits(name, rate, channels, frames)
        yield AudioFile(name, path, rate, channels, first, frames, *container)


def read_audio(source: Path | AudioSource) -> tuple[Floats, int]:
    """float32 samples, (frames,) or (frames, channels), and their rate."""
    with open_audio(source) as audio:
        samples = next(audio.chunks(audio.frames)).astype(np.float32, copy=False)
    return (samples[:, 0] if audio.channels == 1 else samples), audio.rate


def read_mono(source: Path | AudioSource, rate: int | None = None) -> tuple[Floats, int]:
    """The mean of the channels, resampled if `rate` is given."""
    samples, own_rate = read_audio(source)
    if samples.ndim == 2:
        samples = samples.mean(axis=1)
    if rate is None or rate == own_rate:
        return samples, own_rate
    return soxr.resample(samples, own_rate, rate), rate


def output_format(path: Path, like: AudioFile) -> tuple[str, str]:
    """The format that `path` names, with the sample type of `like` or else the nearest that it holds."""
    if path.suffix.lower() == Path(like.name).suffix.lower() and like.subtype not in ("MPEG_LAYER_I", "MPEG_LAYER_II"):
        container, subtype = like.format, like.subtype
    else:
        container = _format_of(path)
        lossy = like.subtype.startswith(("MPEG", "VORBIS", "OPUS"))
        wide = like.subtype in (*FLOAT_SUBTYPES, "PCM_32")
        choices = ["OPUS"] if path.suffix.lower() == ".opus" else []
        choices += [*([] if lossy else [like.subtype]), "PCM_24" if wide else "PCM_16"]
        fitting = (choice for choice in choices if soundfile.check_format(container, choice))
        subtype = next(fitting, soundfile.default_subtype(container))
    bytes_per_sample = {"PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}.get(subtype, 2)
    if container in ("WAV", "WAVEX") and like.frames * like.channels * bytes_per_sample > 2**32 - 2**12:
        container = "RF64"
    return container, subtype


def _format_of(path: Path) -> str:
    if path.suffix.lower() not in FORMAT_OF_SUFFIX:
        raise InputError(f"{path}: cannot write this format; end the name with one of {' '.join(FORMAT_OF_SUFFIX)}")
    return FORMAT_OF_SUFFIX[path.suffix.lower()]


@contextmanager
def audio_writer(
    path: Path, rate: int, channels: int, container: str, subtype: str
) -> Iterator[Callable[[Floats], None]]:
    """Yield a function that appends samples. The file appears when the block succeeds."""

    def append(samples: Floats) -> None:
        for start in range(0, len(samples), 2**15):  # the Vorbis encoder overflows its stack on long buffers
            file.write(_representable(samples[start : start + 2**15], subtype))

    try:
        with atomic_file(path) as partial:
            partial.touch()  # for the operating system's own message if the folder is closed to us
            with _open(partial, "w", samplerate=rate, channels=channels, format=container, subtype=subtype) as file:
                yield append
    except soundfile.LibsndfileError as error:
        cause = f"{error.error_string} Is the disk full, or is {rate} Hz with {channels} channel(s) beyond the format?"
        raise InputError(f"{path}: cannot write {container} {subtype}. {cause}") from error


def _representable(samples: Floats, subtype: str) -> Floats:
    if subtype in FLOAT_SUBTYPES:
        return samples
    # libsndfile rounds PCM down, which would bias quiet audio, and wraps mu-law past full scale.
    steps = {"PCM_S8": 2**7, "PCM_U8": 2**7, "PCM_16": 2**15}.get(subtype)
    return np.clip(np.round(samples * steps) / steps if steps else samples, -1, 1 - 2**-15)


def write_audio(path: Path, samples: Floats, rate: int, subtype: str | None = None) -> None:
    container = _format_of(path)
    channels = 1 if samples.ndim == 1 else samples.shape[1]
    with audio_writer(path, rate, channels, container, subtype or soundfile.default_subtype(container)) as append:
        append(samples)


def find_audio(folder: Path) -> list[Path]:
    """The audio files at any depth below a folder, sorted. Hidden files and folders are left out."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    found, folders, seen = [], [folder], set()
    while folders:
        current = folders.pop(0)
        if current.resolve() in seen:  # corpora link to folders, and a link may lead in a circle
            continue
        seen.add(current.resolve())
        for path in sorted(current.glob("[!.]*")):
            if path.is_dir():
                folders.append(path)
            elif path.suffix.lower() in FORMAT_OF_SUFFIX or path.suffix.lower() in FOREIGN_SUFFIXES:
                found.append(path)
    return sorted(found)
