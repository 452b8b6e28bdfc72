"""Quick facts about a video, from its header and at most its first packets."""

from dataclasses import dataclass
from pathlib import Path

from posvc.errors import Unreadable
from posvc.video import isolation
from posvc.video.animation import Animation
from posvc.video.container import VideoFile, open_video
from posvc.video.hdr import is_hdr
from posvc.video.limits import BadVideo
from posvc.video.readers import open_pictures
from posvc.video.timeline import first_frame, mean_rate

RATE_PACKETS = 1000


@dataclass(frozen=True)
class VideoFacts:
    """The size in square pixels, before any rotation, and the duration that the header claims."""

    width: int
    height: int
    seconds: float
    fps: float  # the mean, pauses included


def probe(path: Path, folder_fps: float | None = None) -> VideoFacts:
    """`folder_fps` is the rate to assume if `path` is a folder of numbered frames."""
    return isolation.call(path, _probe, folder_fps)


def video_problem(path: Path | None, folder_fps: float | None = None) -> str | None:
    """Why a video cannot be used, as far as that shows without decoding it."""
    if path is None:
        return "The video file is missing."
    try:
        probe(path, folder_fps)
    except BadVideo as error:
        return str(error)
    return None


def is_retouched(path: Path) -> bool:
    """Whether release 0.2 gave other frames of this video than we do, or refused it.

    A file that cannot be read just now counts as one, since to compute it again is always right.
    """
    try:
        return path.is_file() and isolation.call(path, _is_retouched)
    except BadVideo:
        return False
    except (Unreadable, OSError):
        return True


def _probe(path: Path, folder_fps: float | None) -> VideoFacts:
    if pictures := open_pictures(path, folder_fps):
        first = pictures.frame(0)
        return VideoFacts(first.width, first.height, pictures.seconds, pictures.fps)
    with open_video(path) as file:
        width, height = file.crop.size(file.stream.width, file.stream.height)
        return VideoFacts(round(width * file.pixel_aspect), height, file.header_seconds, _fps(file))


def _is_retouched(path: Path) -> bool:
    if isinstance(open_pictures(path, None), Animation):
        return True
    with open_video(path) as file:
        return is_hdr(first_frame(file)) or file.is_bare or any(file.crop)


def _fps(file: VideoFile) -> float:
    """Only MP4 and MOV list every frame. Other headers give a nominal rate, or none."""
    if file.is_format("mov") and file.stream.average_rate:
        return float(file.stream.average_rate)
    return mean_rate(file, RATE_PACKETS)
