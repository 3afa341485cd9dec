"""Reads what libsndfile cannot, through PyAV: the extra `media`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from speechenh.arrays import Floats
from speechenh.errors import InputError
from speechenh.io import containers, loudspeakers
from speechenh.io.audio_file import AudioFile, Track, check_limits, second_stream_error
from speechenh.io.tags import Chapter, Picture, Tags

FORMAT_NAMES = {"mov": "MP4"}
WALKED = ("MP4", "MATROSKA", "OGG")  # where these end is known without decoding
GAP_SECONDS = 0.04  # time stamps are rounded, but by less than this
RESTART_SECONDS = 10  # in a broadcast stream, a longer jump is a new clock
PADDING_FRAMES = 4096
MIME_TYPES = {"mjpeg": "image/jpeg", "png": "image/png", "bmp": "image/bmp", "gif": "image/gif", "webp": "image/webp"}
# These describe the old encoding.
STALE_KEYS = {"encoder", "major_brand", "minor_version", "compatible_brands", "itunsmpb", "duration", "bps"}
STALE_KEYS |= {"waveformatextensible_channel_mask", "number_of_bytes", "number_of_frames", "vendor_id"}


@contextmanager
def opened(path: Path) -> Iterator[InputContainer]:
    """A name is never taken for a URL, and a playlist cannot have FFmpeg open anything else."""
    options = {"protocol_whitelist": "none"}
    with path.open("rb", 0) as stream, av.open(stream, "r", options=options) as container:
        yield container


def is_cover(stream: Any) -> bool:
    return bool(stream.disposition & Disposition.attached_pic)


def valid(metadata: dict[str, str]) -> dict[str, str]:
    """PyAV hands on the bytes of a tag that are not UTF-8 as surrogates, which no output may hold."""

    def replaced(text: str) -> str:
        return text.encode(errors="surrogateescape").decode(errors="replace")

    return {replaced(key): replaced(value) for key, value in metadata.items()}


def current(metadata: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in valid(metadata).items() if key.lower() not in STALE_KEYS}


def probe(name: str, path: Path) -> AudioFile:
    """Decodes the file once, since only that gives its length."""
    with _decoding(name), opened(path) as container:
        form = container.format.name.partition(",")[0]
        form, stream = FORMAT_NAMES.get(form, form.upper()), _audio_stream(name, container)
        with path.open("rb") as raw:
            if containers.holds_two_headers(raw, form) or (form in WALKED and containers.is_followed(raw, 0, form)):
                raise second_stream_error(name)
        frames, sizes, first = 0, [0], None
        for gap, frame in _frames(name, container, stream, sizes):
            first, frames = first or frame, frames + gap + frame.samples
            check_limits(name, frame.sample_rate, frame.layout.nb_channels, frames)
        if not first:
            raise InputError(f"{name}: holds no samples")
        rate, codec = first.sample_rate, stream.cctx.codec
        if form == "MP4" and stream.duration:  # the last frame is padded
            stated = round(stream.duration * stream.time_base * rate)
            frames = stated if 0 < frames - stated < min(PADDING_FRAMES, first.samples) else frames
        is_lossy = not codec.lossless or codec.name in ("dca", "dts")
        subtype = codec.canonical_name.upper() if is_lossy else _sample_type(first.format.packed.name)
        return AudioFile(
            *(name, path, rate, first.layout.nb_channels, frames, form, subtype, partial(_decode, name, path)),
            bit_rate=8 * sizes[0] * rate // frames if is_lossy else None,
            positions=_positions(first.layout),
            track=Track(stream.index, codec.canonical_name, first.format.name, first.time or 0.0),
        )


def read_tags(path: Path) -> Tags:
    tags = Tags()
    with suppress(av.FFmpegError), opened(path) as container:  # libsndfile reads a few formats that FFmpeg does not
        own = container.streams.audio[0].metadata if container.format.name == "ogg" else {}
        tags.text.update({key.lower(): value for key, value in current(container.metadata | own).items()})
        for chapter in container.chapters():
            start, end = (
                max(0.0, float(time * (chapter["time_base"] or 0))) for time in (chapter["start"], chapter["end"])
            )
            tags.chapters.append(Chapter(start, max(start, end), valid(chapter["metadata"]).get("title", "")))
        for stream in filter(is_cover, container.streams.video):
            if stream.cctx and (mime := MIME_TYPES.get(stream.cctx.name)):
                tags.pictures.append(Picture(mime, bytes(next(container.demux(stream)))))
    return tags


def read_positions(path: Path) -> loudspeakers.Positions:
    with suppress(av.FFmpegError), opened(path) as container:
        return _positions(container.streams.audio[0].cctx.layout)
    return ()


def _positions(layout: av.AudioLayout) -> loudspeakers.Positions:
    names = tuple(channel.name for channel in layout.channels)
    return names if len(names) > 2 and len(set(names) & set(loudspeakers.MASK_BITS)) == len(names) else ()


def _sample_type(sample_format: str) -> str:
    return {"u8": "PCM_16", "s16": "PCM_16", "s32": "PCM_24"}.get(sample_format, "FLOAT")


def _audio_stream(name: str, container: InputContainer) -> Any:
    """Phones add a track of spatial audio that nothing else decodes; that one does not count."""
    streams = [stream for stream in container.streams.audio if stream.cctx]
    if not streams:
        raise InputError(f"{name}: holds no audio that FFmpeg decodes")
    if len(streams) > 1:
        raise InputError(
            f"{name}: holds {len(streams)} audio tracks; keep one with ffmpeg's options -map 0:v? -map 0:a:0 -c copy"
        )
    return streams[0]


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, OSError) as error:
        raise InputError(f"{name}: cut short, or not audio that FFmpeg decodes ({error.strerror})") from error


def _frames(name: str, container: InputContainer, stream: Any, sizes: list[int]) -> Iterator[tuple[int, Any]]:
    """Each frame, after the samples of silence that keep it at its time. `sizes[0]` counts the bytes."""
    restarts = container.format.name in ("mpegts", "mpeg")
    shape = due = None
    for packet in container.demux(stream):
        sizes[0] += packet.size
        for frame in packet.decode():
            if (shape := shape or (frame.sample_rate, frame.layout.name)) != (frame.sample_rate, frame.layout.name):
                raise InputError(f"{name}: its sample rate or its channels change midway; convert it with ffmpeg")
            late = 0.0 if due is None or frame.time is None else frame.time - due
            is_gap = late > GAP_SECONDS and not (restarts and late > RESTART_SECONDS)
            if due is None or abs(late) > GAP_SECONDS:
                due = frame.time or 0.0
            due += frame.samples / frame.sample_rate
            if frame.samples:
                yield round(late * frame.sample_rate) if is_gap else 0, frame


def _decode(name: str, path: Path, first: int, frames: int, size: int) -> Iterator[Floats]:
    assert first == 0, "segments of such files are read from a decoded copy"
    with _decoding(name), opened(path) as container:
        to_floats = av.AudioResampler("flt")
        for gap, frame in _frames(name, container, _audio_stream(name, container), [0]):
            channels = frame.layout.nb_channels
            for start in range(0, gap, size):
                yield np.zeros((min(size, gap - start), channels), np.float32)
            for converted in to_floats.resample(frame):
                yield converted.to_ndarray().reshape(-1, channels).astype(np.float32)
