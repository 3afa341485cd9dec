"""Writing audio in the format that a name asks for, as like the input as that format allows."""

import errno
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import soundfile
import soxr

from speechenh.arrays import Floats
from speechenh.errors import InputError
from speechenh.extras import require
from speechenh.io import libsndfile, loudspeakers, tagging
from speechenh.io.atomic import atomic_file
from speechenh.io.audio_file import FLOAT_SUBTYPES, AudioFile
from speechenh.io.temporary import temporary

Append = Callable[[Floats], None]

FORMAT_OF_SUFFIX = {
    **{f".{name.lower()}": name for name in ("WAV", "FLAC", "OGG", "MP3", "AIFF", "AU", "CAF", "W64", "RF64", "NIST")},
    **{".sph": "NIST", ".aif": "AIFF", ".aifc": "AIFF", ".snd": "AU", ".oga": "OGG", ".opus": "OGG", ".voc": "VOC"},
    **{".wave": "WAV", ".bwf": "WAV", ".wv1": "NIST", ".wv2": "NIST", ".htk": "HTK", ".sf": "IRCAM", ".paf": "PAF"},
}
MEDIA_SUFFIXES = (
    *(".m4a", ".m4b", ".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".webm", ".weba", ".mkv", ".mka", ".aac", ".ac3"),
    *(".eac3", ".wma", ".wmv", ".amr", ".wv", ".mp2", ".avi", ".flv", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".ogv"),
)
RATES = {
    "OPUS": (8000, 12000, 16000, 24000, 48000),
    "MPEG_LAYER_III": (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000),
}
MOST_CHANNELS = {"FLAC": 8, "MP3": 2, "VOC": 2, "HTK": 1}
EXTENSIBLE_SUBTYPES = ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", *FLOAT_SUBTYPES)


def check_writable(path: Path, source: Path | None = None) -> None:
    """Fail early on a name that asks for no format. Any suffix will do for a copy of the input's own format."""
    suffix = path.suffix.lower()
    if suffix in MEDIA_SUFFIXES:
        require("media", f"{path}: writing this format")
    elif suffix not in FORMAT_OF_SUFFIX and not (source and source.suffix.lower() == suffix):
        suffixes = " ".join([*FORMAT_OF_SUFFIX, *MEDIA_SUFFIXES])
        raise InputError(f"{path}: cannot write this format; end the name with one of {suffixes}")


def output_format(path: Path, like: AudioFile) -> tuple[str, str] | None:
    """libsndfile's format for `path`, with the sample type of `like` or the nearest. None if FFmpeg must write it."""
    check_writable(path, Path(like.name))
    suffix = path.suffix.lower()
    is_same = suffix == Path(like.name).suffix.lower()
    if is_same and not like.track and _can_encode(like):
        container, subtype = like.format, like.subtype
    elif suffix not in FORMAT_OF_SUFFIX or (is_same and like.format == "OGG" and not like.bit_rate):
        return None
    else:
        container = FORMAT_OF_SUFFIX[suffix]
        choices = ["OPUS"] if suffix == ".opus" else [] if like.bit_rate else [like.subtype]
        choices.append("PCM_24" if like.subtype in (*FLOAT_SUBTYPES, "PCM_32") else "PCM_16")
        fitting = (choice for choice in choices if soundfile.check_format(container, choice))
        subtype = next(fitting, soundfile.default_subtype(container))
    if container == "WAV" and like.channels > 2 and like.positions and subtype in EXTENSIBLE_SUBTYPES:
        container = "WAVEX"
    bytes_per_sample = {"PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}.get(subtype, 2)
    if container in ("WAV", "WAVEX") and like.frames * like.channels * bytes_per_sample > 2**32 - 2**26:
        container = "RF64"
    return container, subtype


@contextmanager
def audio_writer(path: Path, like: AudioFile) -> Iterator[Append]:
    """Yield a function that appends (frames, channels) at the rate of `like`. The file appears at the end."""
    form = output_format(path, like)
    with atomic_file(path) as partial, ExitStack() as stack:
        if form:
            rate = _nearest(like.rate, RATES.get(form[1], ()))
            append = stack.enter_context(_tagged_writer(partial, path, like, *form, rate))
        else:
            require("media", f"{path}: writing this format")
            from speechenh.io import ffmpeg_output

            encoder, rates = ffmpeg_output.encoder_for(path, like)
            rate = _nearest(like.rate, rates)
            append = stack.enter_context(ffmpeg_output.writer(partial, path, like, encoder, rate))
        if rate == like.rate:
            yield append
        else:
            resampler = soxr.ResampleStream(like.rate, rate, like.channels)
            yield lambda samples: append(resampler.resample_chunk(np.ascontiguousarray(samples, np.float32)))
            append(resampler.resample_chunk(np.zeros((0, like.channels), np.float32), last=True))


def write_audio(path: Path, samples: Floats, rate: int, subtype: str | None = None) -> None:
    """A bare file in one of libsndfile's formats."""
    if not (container := FORMAT_OF_SUFFIX.get(path.suffix.lower())):
        raise InputError(f"{path}: cannot write this format; end the name with one of {' '.join(FORMAT_OF_SUFFIX)}")
    channels, subtype = 1 if samples.ndim == 1 else samples.shape[1], subtype or soundfile.default_subtype(container)
    with (
        atomic_file(path) as partial,
        _explained(path, partial),
        libsndfile.writer(partial, rate, channels, container, subtype, None, {}) as append,
    ):
        append(samples)


def _can_encode(like: AudioFile) -> bool:
    is_decoded_only = like.subtype.startswith("MPEG") and (like.format, like.subtype) != ("MP3", "MPEG_LAYER_III")
    return not is_decoded_only and soundfile.check_format(like.format, like.subtype)


def _nearest(rate: int, offered: Sequence[int]) -> int:
    """The lowest rate that loses nothing, or else the highest."""
    return min((other for other in offered if other >= rate), default=max(offered, default=rate))


@contextmanager
def _tagged_writer(
    partial: Path, path: Path, like: AudioFile, container: str, subtype: str, rate: int
) -> Iterator[Append]:
    if like.channels > MOST_CHANNELS.get(container, like.channels):
        raise InputError(f"{path}: {container} cannot hold {like.channels} channels; write .wav")
    positions, order = _placed(path, like, container)
    strings, edit = tagging.plan(like, container, rate, positions)
    with ExitStack() as stack:
        bare = stack.enter_context(temporary(partial.parent)) if edit else partial
        with (
            _explained(path, bare),
            libsndfile.writer(bare, rate, like.channels, container, subtype, like.bit_rate, strings) as append,
        ):
            yield (lambda samples: append(samples[:, order])) if order else append
        if edit:
            with bare.open("rb") as source, partial.open("wb") as out:
                edit(source, out)


def _placed(path: Path, like: AudioFile, container: str) -> tuple[loudspeakers.Positions, list[int] | None]:
    """The loudspeakers in the format's order, and the input's channel for each."""
    if like.channels < 3 or not like.positions or container == like.format == "AIFF":  # whose layout chunk is copied
        return like.positions if container == like.format else (), None
    if container in ("WAVEX", "RF64", "FLAC", "AIFF"):
        wanted = loudspeakers.in_mask_order(like.positions)
    else:
        wanted = loudspeakers.VORBIS_ORDERS.get(like.channels, ())
        wanted = wanted if container == "OGG" else loudspeakers.in_mask_order(wanted)
    if not (order := loudspeakers.order_for(like.positions, wanted)):
        raise InputError(f"{path}: {container} cannot place the channels {' '.join(like.positions)}; write .wav")
    return wanted, order


@contextmanager
def _explained(path: Path, written: Path) -> Iterator[None]:
    """libsndfile does not say why a write failed, but writing once more does."""
    try:
        yield
    except (soundfile.LibsndfileError, EOFError) as error:
        with written.open("ab") as stream:
            stream.write(bytes(2**16))
        cause = getattr(error, "error_string", "its end was lost")
        raise OSError(errno.EIO, f"cannot write the audio: {cause}", str(path)) from error
