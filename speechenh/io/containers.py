"""The byte layout of WAV, AIFF, FLAC, Ogg and MP3 files: what libsndfile reads past, and does not show."""

import io
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

CHUNKED = ("WAV", "WAVEX", "RF64", "AIFF")
STRAY_BYTES = 2048  # may follow the audio: an unknown tag, or an MP3 frame of padding
FLAC_READ_AHEAD = 2**16
_RIFF = rb"R(?:IFF|F64)....WAVE"
_SIGNATURES = {
    **dict.fromkeys(("WAV", "WAVEX", "RF64"), _RIFF),
    "AIFF": rb"FORM....AIF[FC]",
    "AU": rb"\.snd\0\0\0",
    "CAF": rb"caff\0\x01\0\0desc",
    "FLAC": rb'fLaC[\0\x80]\0\0"',
    "MP3": rb"(?:Xing|Info)\0\0\0[\1-\17]",
    "NIST": rb"NIST_1A\n",
    "OGG": rb"OggS\0\x02",
    "W64": rb"riff\.\x91\xcf\x11",
    "MP4": rb"\0\0\0[\x10-\x40]ftyp",
}
AUDIO_START = re.compile(rb"RIFF|RF64|FORM|fLaC|OggS|ID3|\x1aE\xdf\xa3|\xff[\xe2\xe3\xf1-\xf3\xf9-\xfb]")
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Chunk(NamedTuple):
    name: bytes
    start: int  # of the content
    size: int


def size_of(stream: BinaryIO) -> int:
    return stream.seek(0, io.SEEK_END)


def read_at(stream: BinaryIO, start: int, size: int) -> bytes:
    """At most what the file holds, whatever size a header claims."""
    end = size_of(stream)
    start = stream.seek(min(max(start, 0), end))
    return stream.read(max(min(size, end - start), 0))


def holds_two_headers(stream: BinaryIO, container: str) -> bool:
    if container not in _SIGNATURES:
        return False
    signature, step, overlap = re.compile(_SIGNATURES[container], re.DOTALL), 2**20, 16
    blocks = (read_at(stream, start, step + overlap) for start in range(0, size_of(stream), step))
    return sum(match.start() < step for block in blocks for match in signature.finditer(block)) > 1


def is_followed(stream: BinaryIO, position: int, container: str) -> bool:
    """Whether more than metadata and padding follows the position at which decoding stopped."""
    size = size_of(stream)
    if container == "FLAC":  # its decoder reads ahead, perhaps over a whole short file
        list(flac_blocks(stream))
        start = max(stream.tell(), position - FLAC_READ_AHEAD)
        if re.search(b"|".join(_SIGNATURES.values()), read_at(stream, start, position - start), re.DOTALL):
            return True
    if size - position <= STRAY_BYTES:
        return False
    if container in CHUNKED:
        ends: Iterable[int] = (end for chunk in chunks_of(stream) if (end := chunk.start + chunk.size) <= size)
    elif container == "OGG":
        stream.seek(0)
        ends = (stream.tell() for _ in ogg_pages(stream))
    elif container in ("MP4", "MATROSKA"):
        ends = [_mp4_end(stream) if container == "MP4" else _matroska_end(stream)]
    elif container in ("FLAC", "MP3", "AU"):
        ends = []
    else:
        return False
    position = after_id3(stream, max(position, max(ends, default=0)))
    rest = read_at(stream, position, min(before_trailing_tags(stream) - position, 2**20))
    return len(rest.strip(b"\0")) > STRAY_BYTES and b"<?xml" not in rest[:8]


def _mp4_end(stream: BinaryIO) -> int:
    """Where the boxes end. Phones add trailers of their own, so only the start of other audio counts as an end."""
    position = 0
    while len(header := read_at(stream, position, 16)) == 16 and not AUDIO_START.match(header):
        size, long_size = struct.unpack(">I4xQ", header)
        if (size := long_size if size == 1 else size) < 8:
            return size_of(stream)
        position += size
    return position


def _matroska_end(stream: BinaryIO) -> int:
    """Where the segment ends, unless its size was left open."""
    head = read_at(stream, 0, 256)
    start = head.find(b"\x18\x53\x80\x67") + 4
    width = 9 - head[start].bit_length()
    size = int.from_bytes(head[start : start + width], "big") % 2 ** (7 * width)
    return size_of(stream) if size + 1 == 2 ** (7 * width) else start + width + size


def chunks_of(stream: BinaryIO) -> Iterator[Chunk]:
    """The chunks of a WAV or AIFF file, for as long as they are well formed. The samples' size may be false."""
    order = "<" if read_at(stream, 0, 4) in (b"RIFF", b"RF64") else ">"
    position, long_size = 12, None
    while re.fullmatch(rb"[ -~]{4}....", header := read_at(stream, position, 8), re.DOTALL):
        name, size = struct.unpack(f"{order}4sI", header)
        if name == b"ds64":
            long_size = int.from_bytes(read_at(stream, position + 16, 8), "little")
        elif name == b"data" and long_size is not None:
            size = long_size
        elif name not in (b"data", b"SSND") and position + 8 + size > size_of(stream):
            return
        yield Chunk(name, position + 8, size)
        position += 8 + size
        position += size % 2 and read_at(stream, position, 1) == b"\0"  # not every writer pads


def flac_blocks(stream: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each metadata block's type and content. Afterwards the stream stands at the audio."""
    position, is_last = after_id3(stream) + 4, False
    while not is_last and len(header := read_at(stream, position, 4)) == 4:
        content = read_at(stream, position + 4, int.from_bytes(header[1:], "big"))
        position, is_last = position + 4 + len(content), header[0] > 127
        yield header[0] & 127, content
    stream.seek(position)


def after_id3(stream: BinaryIO, position: int = 0) -> int:
    """The position after any ID3v2 tags that start here."""
    while len(header := read_at(stream, position, 10)) == 10 and header.startswith(b"ID3"):
        size = sum(byte << 7 * place for place, byte in enumerate(header[:5:-1]))
        position += size + (20 if header[5] & 16 else 10)
    return position


def before_trailing_tags(stream: BinaryIO) -> int:
    """The position at which the ID3v1, Lyrics3 and APE tags that end the file start."""
    end = size_of(stream)
    if end > 128 and read_at(stream, end - 128, 3) == b"TAG":
        end -= 128
    for _ in range(2):
        footer = read_at(stream, end - 32, 32)
        if len(footer) == 32 and footer.startswith(b"APETAGEX"):
            end -= int.from_bytes(footer[12:16], "little") + (32 if footer[23] > 127 else 0)
        elif lyrics := re.search(rb"(\d{6})LYRICS200\Z", footer):
            end -= int(lyrics[1]) + 15
    return max(end, 0)


def mp3_declared_bytes(stream: BinaryIO) -> int | None:
    """The size that an MP3 file's Xing header states. Without that header, the length is a decoder's guess."""
    match = re.search(rb"(?:Xing|Info)\0\0\0[\3\7\13\17]....(....)", read_at(stream, after_id3(stream), 64), re.DOTALL)
    return int.from_bytes(match[1], "big") if match else None


class OggPage(NamedTuple):
    flags: int
    granule: int
    serial: int
    lacing: bytes
    body: bytes

    def encoded(self, number: int) -> bytes:
        header = struct.pack("<4sxBqII", b"OggS", self.flags, self.granule, self.serial, number)
        rest = bytes([len(self.lacing)]) + self.lacing + self.body
        # Ogg's checksum is zlib's with every bit order reversed, and without the two inversions.
        mirrored = zlib.crc32((header + bytes(4) + rest).translate(_REVERSED_BITS), 0xFFFFFFFF) ^ 0xFFFFFFFF
        return header + mirrored.to_bytes(4, "big").translate(_REVERSED_BITS) + rest


def ogg_pages(stream: BinaryIO) -> Iterator[OggPage]:
    """The pages from where the stream stands."""
    while len(header := stream.read(27)) == 27 and header.startswith(b"OggS"):
        lacing = stream.read(header[26])
        flags, granule, serial = struct.unpack_from("<BqI", header, 5)
        yield OggPage(flags, granule, serial, lacing, stream.read(sum(lacing)))


def ogg_headers(stream: BinaryIO) -> list[bytes]:
    """The header packets of Vorbis or Opus; the second holds the tags. Afterwards the stream stands at the audio."""
    packets = [bytearray()]
    stream.seek(0)
    for page in ogg_pages(stream):
        body = io.BytesIO(page.body)
        for size in page.lacing:
            packets[-1] += body.read(size)
            if size < 255:
                packets.append(bytearray())
        if len(packets) > (2 if packets[0].startswith(b"OpusHead") else 3):
            break
    return [bytes(packet) for packet in packets[:-1]]


def ogg_header_pages(packet: bytes, serial: int) -> Iterator[OggPage]:
    lacing = b"\xff" * (len(packet) // 255) + bytes([len(packet) % 255])
    for start in range(0, len(lacing), 255):
        is_end, body = start + 255 >= len(lacing), packet[start * 255 : (start + 255) * 255]
        yield OggPage(1 if start else 0, 0 if is_end else -1, serial, lacing[start : start + 255], body)
