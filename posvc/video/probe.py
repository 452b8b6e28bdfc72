"""Quick facts about a video, from its header and at most its first packets."""

from dataclasses import dataclass
from pathlib import Path

from posvc.video.container import VideoFile, open_video
from posvc.video.frame_folder import FrameFolder
from posvc.video.limits import BadVideo, blame
from posvc.video.timeline import mean_rate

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
    with blame(path):
        if path.is_dir():
            folder = FrameFolder(path, folder_fps)
            first = folder.frame(0)
            return VideoFacts(first.width, first.height, folder.seconds, folder.fps)
    with open_video(path) as file:
        width = round(file.stream.width * file.pixel_aspect)
        return VideoFacts(width, file.stream.height, file.header_seconds, _fps(file))


def video_problem(path: Path | None, folder_fps: float | None = None) -> str | None:
    """Why a video cannot be used, as far as that shows without decoding it."""
    if path is None:
        return "The video file is missing."
    try:
        probe(path, folder_fps)
    except BadVideo as error:
        return str(error)
    return None


def _fps(file: VideoFile) -> float:
    """Only MP4 and MOV list every frame. Other headers give a nominal rate, or none."""
    if file.is_format("mov") and file.stream.average_rate:
        return float(file.stream.average_rate)
    return mean_rate(file, RATE_PACKETS)
