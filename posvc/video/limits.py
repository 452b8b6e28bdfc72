"""What makes a video unusable, and the limits past which one is refused."""

import errno
import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from posvc.errors import PosvcError, read_failure

MAX_SIDE = 8192
MAX_ASPECT = 16  # resizing sets the short side, so a sliver would become enormous
MAX_HOURS = 6
MAX_SECONDS = MAX_HOURS * 3600
MAX_DAMAGED = 0.05  # share of the frames; players pass over a few, and so do we

LARGEST_FFMPEG_BLOCK = 2**31


class BadVideo(PosvcError):
    """A fault in the bytes of one video, which the other videos of a job survive."""


@contextmanager
def blame(path: Path) -> Iterator[None]:
    """Whatever goes wrong in the block is this video's failure, unless it is the machine's."""
    try:
        yield
    except PosvcError:
        raise
    except Exception as error:
        reason = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        if not is_machine_fault(error):
            cure = "Get a new copy, or convert it to H.264 in MP4."
            raise BadVideo(f"{path} cannot be read ({reason}). {cure}") from error
        raise read_failure(path, error) from error


def is_machine_fault(error: Exception) -> bool:
    """Python reads the bytes, so FFmpeg's own "input/output error" is about what they say."""
    code = getattr(error, "errno", None)
    if type(error).__module__ != "av.error":
        return isinstance(error, MemoryError) or (isinstance(error, OSError) and bool(code))
    if code == errno.ENOMEM:  # It also says so of an absurd size in a damaged file.
        return not _can_reserve(LARGEST_FFMPEG_BLOCK)
    return code == errno.EAGAIN  # no threads


def _can_reserve(size: int) -> bool:
    try:
        mmap.mmap(-1, size, mmap.MAP_PRIVATE).close()
    except OSError:
        return False
    return True


def check_size(path: Path, width: int, height: int, pixel_aspect: float) -> None:
    if max(width, height) > MAX_SIDE:
        raise BadVideo(
            f"{path} is {width}x{height}, past the limit of {MAX_SIDE} pixels a side. "
            "Scale it down."
        )
    shown = (width * pixel_aspect, height)
    if max(shown) > MAX_ASPECT * min(shown):
        raise BadVideo(
            f"{path} is shown as {shown[0]:.0f}x{height}, past the limit of {MAX_ASPECT}:1. "
            "Crop or pad it."
        )


def check_duration(path: Path, seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise BadVideo(f"{path} is longer than the limit of {MAX_HOURS} hours. Cut it into parts.")
