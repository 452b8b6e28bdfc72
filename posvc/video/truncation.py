"""Whether a file ends before its container says that it does.

FFmpeg plays such a file as far as it goes, and counting frames cannot tell it from a whole file
whose header miscounts them. The container's sizes in bytes can.
"""

import os
import struct
from pathlib import Path
from typing import BinaryIO

MATROSKA_MAGIC = b"\x1a\x45\xdf\xa3"
GIF_TRAILER = b"\x00;"
ZERO_TAIL = 512


def is_truncated(path: Path) -> bool:
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(8)
        if start.startswith(b"RIFF"):
            return _riff_end(file) > size
        if start.startswith(MATROSKA_MAGIC):
            return _matroska_end(file) > size
        if start[4:] in (b"ftyp", b"moov", b"mdat", b"wide", b"free"):
            return _mp4_end(file, size) > size
        if start.startswith(b"GIF8"):
            return GIF_TRAILER not in _read_at(file, max(0, size - 64), 64)
    return False


def ends_in_zeros(path: Path) -> bool:
    """As does a download that reserved the whole file's space and then stopped."""
    with path.open("rb") as file:
        return not any(_read_at(file, max(0, path.stat().st_size - ZERO_TAIL), ZERO_TAIL))


def _read_at(file: BinaryIO, position: int, count: int) -> bytes:
    """Bytes past the end of the file read as zeros."""
    return os.pread(file.fileno(), count, position).ljust(count, b"\0")


def _riff_end(file: BinaryIO) -> int:
    """An AVI is one RIFF chunk for each gigabyte. Written to a pipe, it has no true size."""
    end = 0
    while True:
        name, length = struct.unpack("<4sI", _read_at(file, end + end % 2, 8))
        if name != b"RIFF" or length == 0xFFFFFFFF:
            return end
        end += end % 2 + 8 + length


def _mp4_end(file: BinaryIO, size: int) -> int:
    """The end of the last box that holds video. Cameras append data of their own after it."""
    position = end = 0
    while position < size:
        length, name, long_length = struct.unpack(">I4sQ", _read_at(file, position, 16))
        length = long_length if length == 1 else length
        if length < 8:
            break
        position += length
        if name in (b"moov", b"moof", b"mdat"):
            end = position
    return end


def _matroska_end(file: BinaryIO) -> int:
    """The end of the segment that follows the header. A live recording leaves its size unset."""
    end = 0
    for _element in ("header", "segment"):
        field = _read_at(file, end + 4, 8)
        width = min(8, 9 - field[0].bit_length())
        unset = (1 << 7 * width) - 1
        length = int.from_bytes(field[:width]) & unset
        if length == unset:
            break
        end += 4 + width + length
    return end
