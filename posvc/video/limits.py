"""What makes a video unusable, and the limits past which one is refused."""

from pathlib import Path

from posvc.errors import PosvcError

MAX_SIDE = 8192
MAX_ASPECT = 16  # resizing sets the short side, so a sliver would become enormous
MAX_HOURS = 6
MAX_SECONDS = MAX_HOURS * 3600


class BadVideo(PosvcError):
    """A fault of one video, which the other videos of a job survive."""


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
