"""Carries metadata into a file that libsndfile wrote: byte for byte within a format, and as `Tags` between formats."""

import shutil
import struct
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import chain
from typing import BinaryIO

from speechenh.io import containers, libsndfile, loudspeakers
from speechenh.io.audio_file import AudioFile
from speechenh.io.tags import Tags, flac_picture, id3, vorbis_comments, wav_chunks

Edit = Callable[[BinaryIO, BinaryIO], None]  # copies the bare file to the tagged one
Chunks = list[tuple[bytes, bytes]]

# These describe the old samples, or only pad.
OWN_CHUNKS = {b"fmt ", b"data", b"fact", b"ds64", b"COMM", b"SSND", b"FVER", b"PEAK", b"levl", b"MD5 "}
OWN_CHUNKS |= {b"JUNK", b"junk", b"PAD ", b"FLLR"}
FLAC_INFO, FLAC_PADDING, FLAC_SEEK_TABLE, FLAC_COMMENTS, FLAC_PICTURE = 0, 1, 3, 4, 6
STRING_KEYS = {"track": "tracknumber"} | {
    key: key for key in ("title", "artist", "album", "date", "genre", "comment", "copyright")
}


def read_tags(audio: AudioFile) -> Tags:
    """All that FFmpeg finds; in the plain install, the common text tags."""
    if not audio.path or (audio.format in containers.CHUNKED and not _foreign_chunks(audio)):
        return Tags()
    if find_spec("av"):
        from speechenh.io import ffmpeg

        return ffmpeg.read_tags(audio.path)
    strings = libsndfile.read_strings(audio.path)
    return Tags({key: strings[name] for key, name in STRING_KEYS.items() if name in strings})


def plan(
    like: AudioFile, container: str, rate: int, positions: loudspeakers.Positions
) -> tuple[dict[str, str], Edit | None]:
    """The strings for libsndfile to write, and the edit that adds the rest."""
    mask = loudspeakers.to_mask(positions)
    if like.path and _family(like.format) == _family(container) and (edit := _verbatim(like, mask)):
        return {}, edit
    if like.format in containers.CHUNKED and not mask and not (like.path and _foreign_chunks(like)):
        return {}, None
    tags = read_tags(like)
    if (stamp := tags.text.get("time_reference", "")).isdecimal():
        tags.text["time_reference"] = str(int(stamp) * rate // like.rate)
    strings = {name: tags.text[key] for key, name in STRING_KEYS.items() if tags.text.get(key)}
    if container == "FLAC":
        if mask:
            tags.text["waveformatextensible_channel_mask"] = f"0x{mask:04X}"
        blocks = [(FLAC_PICTURE, flac_picture(picture)) for picture in tags.pictures]
        return {}, partial(_edit_flac, [(FLAC_COMMENTS, vorbis_comments(tags, False)), *blocks]) if tags else None
    if container == "OGG":
        return {}, partial(_edit_ogg, vorbis_comments(tags, True)) if tags else None
    if container == "MP3":
        return {}, partial(_edit_mp3, id3(tags), b"") if tags else None
    if container == "AIFF":
        layout = [(b"CHAN", struct.pack(">III", 1 << 16, mask, 0))] if mask else []  # Core Audio's bitmap is WAVE's
        return {}, partial(_edit_chunks, layout + ([(b"ID3 ", id3(tags))] if tags else []), 0)
    if container in containers.CHUNKED:
        rest = replace(tags, chapters=[])
        return strings, partial(_edit_chunks, wav_chunks(tags, rate) + ([(b"id3 ", id3(rest))] if rest else []), mask)
    return strings if container == "CAF" else {}, None


def _family(container: str) -> str:
    return "WAV" if container in ("WAVEX", "RF64") else container


def _verbatim(like: AudioFile, mask: int) -> Edit | None:
    assert like.path
    if like.format in containers.CHUNKED:
        chunks = _foreign_chunks(like)
        return partial(_edit_chunks, chunks, mask) if chunks or like.format == "WAVEX" else None
    with like.path.open("rb") as stream:
        if like.format == "FLAC":
            blocks = containers.flac_blocks(stream)
            return partial(_edit_flac, [b for b in blocks if b[0] not in (FLAC_INFO, FLAC_PADDING, FLAC_SEEK_TABLE)])
        if like.format == "OGG" and not like.track:
            packet = containers.ogg_headers(stream)[1]
            return partial(_edit_ogg, packet[8:] if like.subtype == "OPUS" else packet[7:-1])
        if like.format == "MP3":
            head = containers.read_at(stream, 0, containers.after_id3(stream))
            stream.seek(containers.before_trailing_tags(stream))
            return partial(_edit_mp3, head, stream.read())
    return None


def _foreign_chunks(audio: AudioFile) -> Chunks:
    assert audio.path
    with audio.path.open("rb") as stream:
        if stream.read(4) == b"RIFX":  # big-endian, which the output is not
            return []
        kept = (chunk for chunk in containers.chunks_of(stream) if chunk.name not in OWN_CHUNKS)
        return [(chunk.name, containers.read_at(stream, chunk.start, chunk.size)) for chunk in kept]


def _edit_chunks(chunks: Chunks, mask: int, bare: BinaryIO, out: BinaryIO) -> None:
    """The chunks go ahead of the samples, where editors look for them."""
    own = {chunk.name: chunk for chunk in containers.chunks_of(bare)}
    order, samples = ("<", own[b"data"]) if b"data" in own else (">", own[b"SSND"])
    added = b"".join(name + struct.pack(f"{order}I", len(body)) + body + bytes(len(body) % 2) for name, body in chunks)
    head = bytearray(containers.read_at(bare, 0, samples.start - 8))
    size = containers.size_of(bare) + len(added) - 8
    if b"ds64" in own:
        struct.pack_into("<Q", head, own[b"ds64"].start, size)
    else:
        struct.pack_into(f"{order}I", head, 4, size)
    if b"fmt " in own and head.startswith(b"\xfe\xff", own[b"fmt "].start):
        struct.pack_into("<I", head, own[b"fmt "].start + 20, mask)
    out.write(head + added)
    bare.seek(len(head))
    shutil.copyfileobj(bare, out)


def _edit_flac(blocks: list[tuple[int, bytes]], bare: BinaryIO, out: BinaryIO) -> None:
    info, *_ = containers.flac_blocks(bare)
    blocks = [info, *(block for block in blocks if len(block[1]) < 2**24)]
    out.write(b"fLaC")
    for number, (kind, content) in enumerate(blocks, 1):
        out.write(bytes([kind + 128 * (number == len(blocks))]) + len(content).to_bytes(3, "big") + content)
    shutil.copyfileobj(bare, out)


def _edit_ogg(comments: bytes, bare: BinaryIO, out: BinaryIO) -> None:
    first = next(containers.ogg_pages(bare))
    identity, _, *setup = containers.ogg_headers(bare)
    packet = b"OpusTags" + comments if identity.startswith(b"OpusHead") else b"\3vorbis" + comments + b"\1"
    headers = (page for header in (packet, *setup) for page in containers.ogg_header_pages(header, first.serial))
    for number, page in enumerate(chain([first], headers, containers.ogg_pages(bare))):
        out.write(page.encoded(number))


def _edit_mp3(head: bytes, tail: bytes, bare: BinaryIO, out: BinaryIO) -> None:
    out.write(head)
    shutil.copyfileobj(bare, out)
    out.write(tail)
