"""What makes a video unusable, and the limits past which one is refused."""

import errno
import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from posvc.errors import PosvcError

MAX_SIDE = 8192
MAX_ASPECT = 16  # resizing sets the short side, so a sliver would become enormous
MAX_HOURS = 6
MAX_SECONDS = MAX_HOURS * 3600
MAX_DAMAGED = 0.05  # share of the frames; players pass over a few, and so do we

# No space, no file descriptors, no threads.
MACHINE_ERRORS = {errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.EAGAIN}
LARGEST_FFMPEG_BLOCK = 2**31


class BadVideo(PosvcError):
    """A fault of one video, which the other videos of a job survive."""


@contextmanager
def blame(path: Path) -> Iterator[None]:
    """Whatever goes wrong in the block is this video's failure, unless it is the machine's."""
    try:
        yield
    except PosvcError:
        raise
    except Exception as error:
        if is_machine_fault(error):
            raise
        reason = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        cure = "Get a new copy, or convert it to H.264 in MP4."
        if isinstance(error, PermissionError) and error.errno == errno.EACCES:
            cure = "Allow yourself to read it."
        raise BadVideo(f"{path} cannot be read ({reason}). {cure}") from error


def is_machine_fault(error: Exception) -> bool:
    """Such a fault must stop the job, or a sound video would be recorded as bad for good."""
    code = getattr(error, "errno", None)
    if isinstance(error, MemoryError) and code:
        # FFmpeg's. It also says "out of memory" of an absurd size in a damaged file.
        return not _can_reserve(LARGEST_FFMPEG_BLOCK)
    return isinstance(error, MemoryError) or code == errno.ENOMEM or code in MACHINE_ERRORS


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
