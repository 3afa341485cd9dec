"""Writes what libsndfile cannot, through PyAV. The input's picture and subtitles are copied, not encoded again."""

import io
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import OutputContainer
from av.stream import Disposition

from speechenh.arrays import Floats
from speechenh.errors import InputError
from speechenh.io import ffmpeg, loudspeakers
from speechenh.io.audio_file import AudioFile
from speechenh.io.tagging import read_tags
from speechenh.io.tags import Picture, Tags

SOUND_ONLY = (".m4a", ".m4b", ".mka", ".weba", ".oga", ".aac", ".ac3", ".eac3", ".wma", ".wv", ".amr", ".mp2")
MUXERS = {".weba": "webm", ".qt": "mov", ".m4a": "mp4", ".m4b": "mp4", ".m4v": "mp4", ".oga": "ogg", ".ogv": "ogg"}
ENCODERS = {"opus": "libopus", "vorbis": "libopus", "mp3": "libmp3lame"}  # FFmpeg's own Vorbis encoder is unfinished
USUAL_ENCODERS = {"matroska": "aac", "3gp": "aac", "3g2": "aac", "webm": "libopus", "ogg": "libopus"}
NARROW_LAYOUTS = ("aac", "alac", "libopus")  # these know one pair of surrounds only as the back pair
COVER_MUXERS = ("mp4", "matroska")
MOST_BITS_PER_CHANNEL = {"libopus": 256_000}
BITS_PER_CHANNEL = 96_000  # for lossless input


def encoder_for(path: Path, like: AudioFile) -> tuple[str, list[int]]:
    """The input's codec if the format holds it, else the format's usual one; and its rates, if they are limited."""
    with _writing(path), _container(io.BytesIO(), path) as container:
        name = USUAL_ENCODERS.get(container.format.name, container.default_audio_codec)
        if like.track:
            own = ENCODERS.get(like.track.codec, like.track.codec)
            with suppress(ValueError):  # FFmpeg decodes more than it encodes
                is_same_format = path.suffix.lower() == Path(like.name).suffix.lower()
                if (is_same_format or container.format.name == "matroska") and not av.Codec(own, "w").experimental:
                    name = own
        elif container.format.name == "matroska" and not like.bit_rate:
            name = "flac"
        try:
            codec = av.Codec(name, "w")
        except ValueError as error:
            raise InputError(f"{path}: FFmpeg has no encoder for {name}; choose another suffix") from error
        rates = codec.audio_rates or ([8000, 16000, 22050, 32000, 44100, 48000] if name.startswith("wmav") else [])
        return codec.name, list(rates)


@contextmanager
def writer(partial: Path, path: Path, like: AudioFile, encoder: str, rate: int) -> Iterator[Callable[[Floats], None]]:
    """Yield a function that appends samples to `partial`, in the format that `path` names."""
    with _writing(path), partial.open("wb") as file, ExitStack() as stack:
        source = stack.enter_context(ffmpeg.opened(like.path)) if like.track and like.path else None
        tags = read_tags(like)
        # Apple's and Android's own keys, such as the place of a recording, need another kind of tag than iTunes's.
        options = {"movflags": "use_metadata_tags"} if any(key.startswith("com.") for key in tags.text) else {}
        if path.suffix.lower() in (".m4a", ".m4b"):
            options["brand"] = "M4A "
        container = stack.enter_context(_container(file, path, options))
        copies = {} if path.suffix.lower() in SOUND_ONLY or not source else _add_copies(container, source, path)
        stream, order = _add_audio(container, like, encoder, rate)
        if source and like.track:
            stream.metadata.update(ffmpeg.current(source.streams[like.track.index].metadata))
        _add_tags(container, tags, stream)
        packets = (
            (packet for packet in source.demux() if packet.stream_index in copies and packet.size)
            if source
            else iter(())
        )
        position = round(like.track.start_seconds * rate) if copies and like.track else 0

        def copy_until(seconds: float) -> None:
            for packet in packets if copies else ():
                time = (packet.dts or 0) * packet.time_base
                packet.stream = copies[packet.stream_index]
                container.mux(packet)
                if time > seconds:
                    return

        def append(samples: Floats) -> None:
            nonlocal position
            for start in range(0, len(samples), rate // 2):  # in step with the picture, or the muxer must hold it all
                piece = np.ascontiguousarray(samples[start : start + rate // 2, order], np.float32)
                frame = av.AudioFrame.from_ndarray(piece.reshape(1, -1), "flt", stream.cctx.layout.name)
                frame.sample_rate, frame.time_base, frame.pts = rate, Fraction(1, rate), position
                container.mux(stream.encode(frame))
                position += len(piece)
                copy_until(position / rate)

        if encoder.startswith("wmav"):  # its decoder drops a frame more than its encoder adds
            append(np.zeros((stream.cctx.frame_size, like.channels), np.float32))
        yield append
        container.mux(stream.encode(None))
        copy_until(np.inf)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (av.FFmpegError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"{path}: FFmpeg cannot write this audio in this format ({cause}); try .wav or .mkv"
        ) from error


def _container(file: Any, path: Path, options: dict[str, str] | None = None) -> OutputContainer:
    """FFmpeg picks the muxer by the suffix, and never sees the rest of the name."""
    if not (muxer := MUXERS.get(path.suffix.lower())):
        named = io.BytesIO()
        named.name = f"out{path.suffix.lower()}"
        with av.open(named, "w") as guess:
            muxer = guess.format.name
    return av.open(file, "w", muxer, container_options=options)


def _add_copies(container: OutputContainer, source: Any, path: Path) -> dict[int, Any]:
    kinds = ("video", "subtitle", "attachment") if container.format.name == "matroska" else ("video", "subtitle")
    copies = {}
    for stream in source.streams:
        if stream.type in kinds and not ffmpeg.is_cover(stream):
            try:
                copy = copies[stream.index] = container.add_stream_from_template(stream, opaque=True)
            except ValueError as error:
                advice = "give it the input's suffix, or .wav for the sound alone"
                raise InputError(f"{path}: this format cannot hold the input's {stream.type}; {advice}") from error
            copy.metadata.update(ffmpeg.valid(stream.metadata))
            copy.disposition = stream.disposition
            if stream.type == "video":
                copy.time_base = stream.time_base
                if source.format.name.startswith("mov") and stream.cctx.codec_tag == "hvc1":
                    copy.cctx.codec_tag = "hvc1"  # Apple's players need this tag
    return copies


def _add_audio(container: OutputContainer, like: AudioFile, encoder: str, rate: int) -> tuple[Any, list[int]]:
    """The stream, and the input's channel for each of its own."""
    positions, order = loudspeakers.in_mask_order(like.positions), list(range(like.channels))
    if like.channels > 2 and positions:
        usual = loudspeakers.usual(like.channels)
        if encoder in NARROW_LAYOUTS and loudspeakers.order_for(positions, usual):
            positions = usual
        order = loudspeakers.order_for(like.positions, positions) or order
    layout = "+".join(positions) if like.channels > 2 and positions else f"{like.channels}c"
    stream: Any = container.add_stream(encoder, rate, layout=layout)
    context = stream.cctx
    formats = [form.name for form in context.codec.audio_formats or ()]
    if context.codec.lossless:
        wanted = ("s16", "s16p") if like.subtype == "PCM_16" else ("s32", "s32p")
        context.format = next((name for name in formats if name in wanted), context.format.name)
    else:
        most = MOST_BITS_PER_CHANNEL.get(encoder, np.inf) * like.channels
        bit_rate = like.bit_rate or min(BITS_PER_CHANNEL, 4 * rate) * like.channels
        context.bit_rate = _offered(encoder, min(bit_rate, most))
    return stream, order


def _offered(encoder: str, bit_rate: float) -> int:
    """Most encoders take any bit rate, or find the nearest themselves."""
    if encoder == "mp2":
        return 1000 * min((64, 96, 128, 160), key=lambda offered: abs(1000 * offered - bit_rate))
    return round(max(bit_rate, 24000 if encoder.startswith("wmav") else 6000))


def _add_tags(container: OutputContainer, tags: Tags, audio: Any) -> None:
    """This starts the file, so every other stream must have been added."""
    (audio if container.format.name == "ogg" else container).metadata.update(tags.text)
    container.set_chapters(
        [
            {
                "id": number,
                "start": round(1000 * start),
                "end": round(1000 * end),
                "time_base": Fraction(1, 1000),
                "metadata": {"title": title},
            }
            for number, (start, end, title) in enumerate(tags.chapters, 1)
        ]
    )
    pictures = tags.pictures if container.format.name in COVER_MUXERS else []
    covers = [cover for picture in pictures if (cover := _add_cover(container, picture))]
    container.start_encoding()
    container.mux(covers)


def _add_cover(container: OutputContainer, picture: Picture) -> Any:
    """The packet to mux, if the format wants one."""
    if container.format.name == "matroska":
        container.add_attachment(f"cover.{picture.mime.partition('/')[2]}", picture.mime, picture.content)
    elif picture.mime in ("image/jpeg", "image/png", "image/bmp"):
        with suppress(av.FFmpegError), av.open(io.BytesIO(picture.content), "r") as image:
            packet = next(image.demux())
            packet.stream = container.add_stream_from_template(image.streams.video[0], opaque=True)
            packet.stream.disposition = Disposition.attached_pic
            return packet
    return None
