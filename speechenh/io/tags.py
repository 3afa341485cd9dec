"""What a file says besides its samples, and the encodings of that in Vorbis comments, ID3 and WAV chunks."""

import base64
import struct
from dataclasses import dataclass, field
from typing import NamedTuple

ID3_FRAMES = {
    **{"title": "TIT2", "artist": "TPE1", "album": "TALB", "album_artist": "TPE2", "composer": "TCOM"},
    **{"date": "TDRC", "track": "TRCK", "disc": "TPOS", "genre": "TCON", "copyright": "TCOP", "publisher": "TPUB"},
}
VORBIS_KEYS = {"album_artist": "albumartist", "track": "tracknumber", "disc": "discnumber"}
FRONT_COVER = 3


class Picture(NamedTuple):
    mime: str
    content: bytes


class Chapter(NamedTuple):
    start: float  # seconds
    end: float
    title: str


@dataclass(frozen=True)
class Tags:
    text: dict[str, str] = field(default_factory=dict)  # under FFmpeg's names
    pictures: list[Picture] = field(default_factory=list)
    chapters: list[Chapter] = field(default_factory=list)  # cue points too

    def __bool__(self) -> bool:
        return bool(self.text or self.pictures or self.chapters)


def _utf8(text: str) -> bytes:
    return text.encode(errors="replace")


def _counted(content: bytes, order: str) -> bytes:
    return struct.pack(f"{order}I", len(content)) + content


def flac_picture(picture: Picture) -> bytes:
    mime, content = _counted(_utf8(picture.mime), ">"), _counted(picture.content, ">")
    return struct.pack(">I", FRONT_COVER) + mime + bytes(20) + content  # no description, and no dimensions


def vorbis_comments(tags: Tags, with_pictures: bool) -> bytes:
    fields = [(VORBIS_KEYS.get(key, key).upper(), value) for key, value in tags.text.items()]
    for number, chapter in enumerate(tags.chapters):
        minutes, milliseconds = divmod(round(1000 * chapter.start), 60_000)
        fields += [(f"CHAPTER{number:03}", f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}")]
        fields += [(f"CHAPTER{number:03}NAME", chapter.title)]
    for picture in tags.pictures if with_pictures else ():
        fields += [("METADATA_BLOCK_PICTURE", base64.b64encode(flac_picture(picture)).decode())]
    encoded = b"".join(_counted(_utf8(f"{key}={value}"), "<") for key, value in fields)
    return _counted(b"speechenh", "<") + struct.pack("<I", len(fields)) + encoded


def id3(tags: Tags) -> bytes:
    """An ID3v2.4 tag."""

    def size(content: bytes) -> bytes:
        return bytes(len(content) >> shift & 127 for shift in (21, 14, 7, 0))

    def frame(name: str, content: bytes) -> bytes:
        return name.encode() + size(content) + bytes(2) + content

    def text_frame(key: str, value: str) -> bytes:
        if key in ID3_FRAMES:
            return frame(ID3_FRAMES[key], _utf8(f"\3{value}"))
        return (
            frame("COMM", _utf8(f"\3XXX\0{value}")) if key == "comment" else frame("TXXX", _utf8(f"\3{key}\0{value}"))
        )

    frames = [text_frame(key, value) for key, value in tags.text.items()]
    for number, (mime, content) in enumerate(tags.pictures):  # each needs a description of its own
        frames.append(frame("APIC", _utf8(f"\3{mime}\0{FRONT_COVER:c}{number or ''}\0") + content))
    for number, (start, end, title) in enumerate(tags.chapters):
        times = struct.pack(">IIii", round(1000 * start), round(1000 * end), -1, -1)
        frames.append(frame("CHAP", _utf8(f"ch{number}\0") + times + text_frame("title", title)))
    return b"ID3\4\0\0" + size(body := b"".join(frames)) + body


def wav_chunks(tags: Tags, rate: int) -> list[tuple[bytes, bytes]]:
    """The broadcast time stamp, and the cue points with their labels."""
    chunks = []
    if (stamp := tags.text.get("time_reference", "")).isdecimal():
        chunks.append((b"bext", bytes(338) + struct.pack("<QH", int(stamp) % 2**64, 1) + bytes(254)))
    points = labels = b""
    for number, chapter in enumerate(tags.chapters, 1):
        frame = round(chapter.start * rate) % 2**32
        points += struct.pack("<II4s8xI", number, frame, b"data", frame)
        label = struct.pack("<I", number) + _utf8(chapter.title) + b"\0"
        labels += b"labl" + _counted(label, "<") + bytes(len(label) % 2)
    if points:
        chunks += [(b"cue ", struct.pack("<I", len(tags.chapters)) + points), (b"LIST", b"adtl" + labels)]
    return chunks
