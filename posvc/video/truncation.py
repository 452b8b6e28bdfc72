"""Whether a file ends before its container says that it does.

FFmpeg plays such a file as far as it goes, and counting frames cannot tell it from a whole file
whose header miscounts them. The container's sizes in bytes can. Bytes after the container's end
are no sign of a cut: cameras and recorders append data and padding of their own.
"""

import os
import re
import struct
from pathlib import Path
from typing import BinaryIO
from uuid import UUID

MATROSKA_MAGIC = b"\x1a\x45\xdf\xa3"
MP4_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
GIF_TRAILER = b"\x00;"
ZERO_TAIL = 512
SEARCH_BYTES = 2**18  # holds several MPEG packets, of 64 KB at most

PACK_START = b"\x00\x00\x01\xba"
SYSTEM_START = re.compile(rb"\x00\x00\x01[\xb9-\xff]")
TS_SYNC = b"\x47"
TS_PACKET = 188
TS_SPACINGS = (188, 192, 204)  # plain, with a camcorder's timecode, with error correction

FLV_TAG_TYPES = (8, 9, 18)  # sound, picture, metadata
FLV_FILE_SIZE = re.compile(rb"\x00\x08filesize\x00(.{8})", re.DOTALL)
FLV_SIZE_TOLERANCE = 0.01  # tools that edit the metadata leave the size a little stale

ASF_HEADER = UUID("75b22630-668e-11cf-a6d9-00aa0062ce6c").bytes_le
ASF_FILE_PROPERTIES = UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le
ASF_DATA_HEAD = 50
ASF_PACKET_START = b"\x82"

OGG_PAGE = b"OggS\x00"
OGG_LAST_PAGE = 4

SMPTE_KEY = b"\x06\x0e\x2b\x34"
MXF_PARTITION = SMPTE_KEY + b"\x02\x05\x01\x01\x0d\x01\x02\x01\x01"


class _Bytes:
    """Random access to a file. Bytes past its end read as zeros."""

    def __init__(self, file: BinaryIO) -> None:
        self._descriptor = file.fileno()
        self.size = os.fstat(self._descriptor).st_size

    def at(self, position: int, count: int) -> bytes:
        inside = 0 <= position < self.size
        return (os.pread(self._descriptor, count, position) if inside else b"").ljust(count, b"\0")

    def tail(self, count: int) -> bytes:
        return self.at(max(0, self.size - count), min(count, self.size))

    def find_last(self, marker: bytes) -> int:
        for start in reversed(range(0, self.size, SEARCH_BYTES)):
            if (found := self.at(start, SEARCH_BYTES + len(marker)).rfind(marker)) >= 0:
                return start + found
        return -1


def is_truncated(path: Path) -> bool:
    with path.open("rb") as opened:
        file = _Bytes(opened)
        start = file.at(0, 16)
        for magic, is_cut in (
            (b"GIF8", _gif_is_cut),
            (PACK_START, _program_stream_is_cut),
            (b"FLV\x01", _flv_is_cut),
            (ASF_HEADER, _asf_is_cut),
            (OGG_PAGE, _ogg_is_cut),
            (MXF_PARTITION, _mxf_is_cut),
        ):
            if start.startswith(magic):
                return is_cut(file)
        end = _declared_end(file)
        return _transport_stream_is_cut(file) if end is None else end > file.size


def ends_in_zeros(path: Path) -> bool:
    """As does an AVI, Matroska or MP4 download that reserved its space and then stopped."""
    with path.open("rb") as opened:
        file = _Bytes(opened)
        end = _declared_end(file) or 0
        return end >= ZERO_TAIL and not any(file.at(end - ZERO_TAIL, ZERO_TAIL))


def _declared_end(file: _Bytes) -> int | None:
    start = file.at(0, 8)
    if start.startswith(b"RIFF"):
        return _riff_end(file)
    if start.startswith(MATROSKA_MAGIC):
        return _matroska_end(file)
    return _mp4_end(file) if start[4:] in MP4_FIRST_BOXES else None


def _riff_end(file: _Bytes) -> int:
    """An AVI is one RIFF chunk for each gigabyte. Written to a pipe, it has no true size."""
    end = 0
    while True:
        name, length = struct.unpack("<4sI", file.at(end + end % 2, 8))
        if name != b"RIFF" or length == 0xFFFFFFFF:
            return end
        end += end % 2 + 8 + length


def _mp4_end(file: _Bytes) -> int:
    """The end of the last box that holds video."""
    position = end = 0
    while position < file.size:
        length, name, long_length = struct.unpack(">I4sQ", file.at(position, 16))
        length = long_length if length == 1 else length
        if name == b"mdat" and not length:  # it runs to the end of the file
            return file.size
        if length < 8:
            break
        position += length
        if name in (b"moov", b"moof", b"mdat"):
            end = position
    return end


def _matroska_end(file: _Bytes) -> int:
    """The end of the segment that follows the header. A live recording leaves its size unset."""
    end = 0
    for _element in ("header", "segment"):
        field = file.at(end + 4, 8)
        width = min(8, 9 - field[0].bit_length())
        unset = (1 << 7 * width) - 1
        length = int.from_bytes(field[:width]) & unset
        if length == unset:
            break
        end += 4 + width + length
    return end


def _gif_is_cut(file: _Bytes) -> bool:
    return GIF_TRAILER not in file.tail(64)


def _program_stream_is_cut(file: _Bytes) -> bool:
    """Sound can mimic a start code, so only a packet that follows on from another is believed."""
    tail = file.tail(SEARCH_BYTES)
    searched = 0
    while found := SYSTEM_START.search(tail, searched):
        position, packets = found.start(), 0
        while SYSTEM_START.match(tail, position):
            searched = position + 1
            position += _program_packet_size(tail[position : position + 14].ljust(14, b"\0"))
            packets += 1
        if packets > 1 and position >= len(tail):
            return position > len(tail)
    return False


def _program_packet_size(head: bytes) -> int:
    if head[3] == 0xB9:  # the end code, which is optional
        return 4
    if head.startswith(PACK_START):
        return 14 + (head[13] & 7) if head[4] >> 6 == 1 else 12  # MPEG-2 or MPEG-1
    return 6 + int.from_bytes(head[4:6])


def _transport_stream_is_cut(file: _Bytes) -> bool:
    """A capture may also begin in mid-packet."""
    head = file.at(0, 6 * max(TS_SPACINGS))
    for spacing in TS_SPACINGS:
        for first in range(spacing):
            if head[first::spacing].startswith(5 * TS_SYNC):
                return 0 < _partial_packet(file, first, spacing, TS_SYNC) < TS_PACKET
    return False


def _partial_packet(file: _Bytes, first: int, spacing: int, marker: bytes) -> int:
    """How many bytes of one more packet follow the whole ones, which are all of one size."""
    left = (file.size - first) % spacing
    starts = (file.size - left - spacing, file.size - left)
    return left if all(file.at(start, 1) == marker for start in starts) else 0


def _flv_is_cut(file: _Bytes) -> bool:
    """Each tag is followed by its size, and the metadata of a finished file give the file's."""
    if found := FLV_FILE_SIZE.search(file.at(0, 4096)):
        (declared,) = struct.unpack(">d", found[1])
        if declared > file.size * (1 + FLV_SIZE_TOLERANCE):
            return True
        if declared == file.size:
            return not any(file.tail(4))
    position = int.from_bytes(file.at(5, 4)) + 4
    while (head := file.at(position, 11))[0] in FLV_TAG_TYPES and not any(head[8:]):
        position += 11 + int.from_bytes(head[1:4])
        if position > file.size:
            return True
        position += 4
    return False


def _asf_is_cut(file: _Bytes) -> bool:
    """Packets of one size follow the header, which counts them unless it was written live."""
    header_size = int.from_bytes(file.at(16, 8), "little")
    properties = file.at(0, min(header_size, SEARCH_BYTES)).find(ASF_FILE_PROPERTIES)
    if properties < 0:
        return header_size > file.size
    packets, flags, packet_size = struct.unpack("<Q24xII", file.at(properties + 56, 40))
    first = header_size + ASF_DATA_HEAD
    if flags & 1 or not packets:
        return bool(packet_size and _partial_packet(file, first, packet_size, ASF_PACKET_START))
    end = first + packets * packet_size
    return end > file.size or not any(file.at(end - packet_size, 16))


def _ogg_is_cut(file: _Bytes) -> bool:
    """The last page must be whole, and marked as the last."""
    page = file.find_last(OGG_PAGE)
    head = file.at(page, 27 + 255)  # it ends with the number of the page's parts, and their sizes
    end = page + 27 + head[26] + sum(head[27:][: head[26]])
    return end > file.size or not head[5] & OGG_LAST_PAGE


def _mxf_is_cut(file: _Bytes) -> bool:
    """The header says where the footer is. Written live, it cannot, and every item is walked."""
    pack, position = _mxf_item(file, 0)
    if footer := int.from_bytes(file.at(pack + 24, 8)):
        return file.at(footer, len(MXF_PARTITION)) != MXF_PARTITION
    while file.at(position, len(SMPTE_KEY)) == SMPTE_KEY:
        _, position = _mxf_item(file, position)
    return position > file.size


def _mxf_item(file: _Bytes, position: int) -> tuple[int, int]:
    """Where the value begins and ends, after its 16-byte key and its BER length."""
    field = file.at(position + 16, 9)
    width = max(0, field[0] - 0x80)
    start = position + 17 + width
    return start, start + (int.from_bytes(field[1:][:width]) if width else field[0])
