"""Audio through libsndfile, with the checks that it leaves out: it stops early, and closes, without a word."""

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import soundfile

from speechenh.arrays import Floats
from speechenh.errors import InputError
from speechenh.io import containers, loudspeakers
from speechenh.io.audio_file import FLOAT_SUBTYPES, MAX_HOURS, SAMPLE_BY_SAMPLE, AudioFile, second_stream_error

UNKNOWN_FRAMES = 2**62  # libsndfile reports more than this when a stream's header has no length
FLAC_MASKS = {3: 0x7, 4: 0x33, 5: 0x607, 6: 0x60F, 7: 0x70F, 8: 0x63F}
PCM_STEPS = {"PCM_S8": 2**7, "PCM_U8": 2**7, "PCM_16": 2**15}


class _InOrder(soundfile.SoundFile):
    """soundfile seeks after each read of a seekable file, which upsets the MP3 decoder."""

    def seekable(self) -> bool:
        return False


@contextmanager
def _reading(path: Path) -> Iterator[tuple[BinaryIO, soundfile.SoundFile]]:
    """The two share a position, which tells how far the decoder has read. A name need not be valid UTF-8."""
    with path.open("rb", 0) as stream, _InOrder(os.dup(stream.fileno())) as file:
        yield stream, file


def probe(name: str, path: Path) -> AudioFile | None:
    """None unless libsndfile can read the whole file."""
    try:
        with _reading(path) as (stream, file):
            decoder = partial(_decode, name, path)
            audio = AudioFile(
                name, path, file.samplerate, file.channels, file.frames, file.format, file.subtype, decoder
            )
            with path.open("rb") as layout:
                if audio.frames > UNKNOWN_FRAMES or (audio.format == "MP3" and not _states_its_length(layout)):
                    audio = replace(audio, frames=_count_frames(file))
                    if not audio.frames or containers.is_followed(layout, stream.tell(), audio.format):
                        return None
                return replace(audio, bit_rate=_bit_rate(layout, audio), positions=_positions(layout, audio))
    except soundfile.LibsndfileError:
        return None


def read_strings(path: Path) -> dict[str, str]:
    with _reading(path) as (_, file):
        return file.copy_metadata()


def can_seek(audio: AudioFile, exactly: bool) -> bool:
    is_fit = audio.subtype.startswith(SAMPLE_BY_SAMPLE) or (not exactly and audio.format in ("OGG", "MP3"))
    return is_fit and not audio.track


def _states_its_length(mp3: BinaryIO) -> bool:
    declared = containers.mp3_declared_bytes(mp3)
    return declared is not None and declared <= containers.before_trailing_tags(mp3) - containers.after_id3(mp3)


def _count_frames(file: soundfile.SoundFile) -> int:
    frames = 0
    while frames <= MAX_HOURS * 3600 * file.samplerate and (count := len(file.read(2**14, "int16"))):
        frames += count
    return frames


def _bit_rate(stream: BinaryIO, audio: AudioFile) -> int | None:
    if audio.format == "MP3":
        size = containers.before_trailing_tags(stream) - containers.after_id3(stream)
    elif audio.format == "OGG":
        headers = containers.ogg_headers(stream)
        size = -stream.tell() + containers.size_of(stream)
        if audio.subtype == "VORBIS" and (nominal := _nominal_bit_rate(headers[0])) > 0:
            return nominal
    else:
        return None
    return 8 * size * audio.rate // max(audio.frames, 1)


def _nominal_bit_rate(vorbis_header: bytes) -> int:
    return int.from_bytes(vorbis_header[20:24], "little", signed=True)


def _positions(stream: BinaryIO, audio: AudioFile) -> loudspeakers.Positions:
    if audio.format in ("WAVEX", "RF64"):
        start = next((chunk.start for chunk in containers.chunks_of(stream) if chunk.name == b"fmt "), 0)
        if (form := containers.read_at(stream, start, 24)).startswith(b"\xfe\xff"):
            return loudspeakers.from_mask(int.from_bytes(form[20:], "little"), audio.channels)
    elif audio.channels > 2 and audio.format == "OGG":
        header = containers.ogg_headers(stream)[0]
        if audio.subtype == "VORBIS" or header[18] == 1:  # Opus's other families name no loudspeakers
            return loudspeakers.VORBIS_ORDERS.get(audio.channels, ())
    elif audio.channels > 2 and audio.format == "FLAC":
        comments = dict(containers.flac_blocks(stream)).get(4, b"")
        if mask := re.search(rb"(?i)(.)\0\0\0(WAVEFORMATEXTENSIBLE_CHANNEL_MASK=0x[0-9a-f]+)", comments, re.DOTALL):
            return loudspeakers.from_mask(int(mask[2][: mask[1][0]][36:] or b"0", 16), audio.channels)
        return loudspeakers.from_mask(FLAC_MASKS[audio.channels], audio.channels)
    return ()


def _decode(name: str, path: Path, first: int, frames: int, size: int) -> Iterator[Floats]:
    try:
        with _reading(path) as (stream, file):
            if first:
                file.seek(first)
            # NumPy converts 16-bit samples several times as fast as libsndfile.
            dtype = {"DOUBLE": "float64", "PCM_16": "int16"}.get(file.subtype, "float32")
            for done in range(0, frames, size):
                piece = file.read(wanted := min(size, frames - done), dtype, always_2d=True)
                if len(piece) < wanted:
                    return
                if first + done + wanted == file.frames or (file.frames > UNKNOWN_FRAMES and done + wanted == frames):
                    position = stream.tell()
                    if containers.holds_two_headers(stream, file.format) or containers.is_followed(
                        stream, position, file.format
                    ):
                        raise second_stream_error(name)
                yield piece * np.float32(2**-15) if dtype == "int16" else piece
    except soundfile.LibsndfileError as error:
        raise InputError(f"{name}: damaged audio ({error.error_string})") from error


@contextmanager
def writer(
    path: Path, rate: int, channels: int, container: str, subtype: str, bit_rate: int | None, strings: dict[str, str]
) -> Iterator[Callable[[Floats], None]]:
    """Yield a function that appends samples. Raises LibsndfileError or EOFError if they did not all reach the file."""
    written = 0

    def append(samples: Floats) -> None:
        nonlocal written
        for start in range(0, len(samples), 2**15):  # the Vorbis encoder overflows its stack on long buffers
            file.write(representable(samples[start : start + 2**15], subtype))
        written += len(samples)

    settings = _compression(subtype, rate, channels, bit_rate) if bit_rate else {}
    name = os.fspath(path) if os.name == "nt" else bytes(path)
    with soundfile.SoundFile(name, "w", rate, channels, subtype, format=container, **settings) as file:
        for key, value in strings.items():
            setattr(file, key, value)
        yield append
    with _reading(path) as (_, file):  # an encoder writes its last frames on closing, and hides a failure
        if not written <= file.frames <= UNKNOWN_FRAMES:
            raise EOFError
        if written and container in ("FLAC", "MP3"):  # their headers alone give the length
            file.seek(written - 1)
            if not len(file.read(1)):
                raise EOFError


def representable(samples: Floats, subtype: str) -> Floats:
    if subtype in FLOAT_SUBTYPES:
        return samples
    # libsndfile rounds PCM down, which would bias quiet audio, and wraps mu-law past full scale.
    steps = PCM_STEPS.get(subtype)
    return np.clip(np.round(samples * steps) / steps if steps else samples, -1, 1 - 2**-15)


def _compression(subtype: str, rate: int, channels: int, bit_rate: int) -> dict[str, Any]:
    """libsndfile takes a level from 0 to 1, which each encoder spreads over its own range of bit rates."""
    if subtype == "OPUS":
        return {"compression_level": np.interp(bit_rate / channels, (6000, 256000), (1, 0))}
    if subtype == "MPEG_LAYER_III":
        limits = (32, 320) if rate >= 32000 else (8, 160) if rate >= 16000 else (8, 64)
        # Small constant frames have no room for the header that tells players of the encoder's delay.
        mode = "CONSTANT" if bit_rate > (1.5 if rate >= 32000 else 2.9) * rate else "AVERAGE"
        return {"compression_level": np.interp(bit_rate / 1000, limits, (0.99, 0)), "bitrate_mode": mode}
    if subtype == "VORBIS":
        levels = (1.0, 0.6, 0.2, 0.0)
        return {"compression_level": np.interp(bit_rate, [_vorbis_rate(rate, channels, x) for x in levels], levels)}
    return {}


def _vorbis_rate(rate: int, channels: int, level: float) -> int:
    """The nominal bit rate that the encoder writes in its header, or a guess where it has none."""
    encoded = io.BytesIO()
    soundfile.write(encoded, np.zeros((1, channels)), rate, "VORBIS", format="OGG", compression_level=level)
    nominal = _nominal_bit_rate(containers.ogg_headers(encoded)[0])
    return nominal if nominal > 0 else round(channels * 32000 * 8 ** (1 - level))
