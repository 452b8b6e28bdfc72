"""Quick facts about a video, from its header."""

from dataclasses import dataclass
from pathlib import Path

from posvc.video.container import header_seconds, open_video, pixel_aspect
from posvc.video.limits import BadVideo


@dataclass(frozen=True)
class VideoFacts:
    """The size in square pixels, before any rotation, and the duration that the header claims."""

    width: int
    height: int
    seconds: float


def probe(path: Path) -> VideoFacts:
    with open_video(path) as (container, stream):
        width = round(stream.width * pixel_aspect(stream))
        return VideoFacts(width, stream.height, header_seconds(container, stream))


def video_problem(path: Path | None) -> str | None:
    """Why a file cannot be used, as far as that shows without decoding it."""
    if path is None:
        return "The video file is missing."
    try:
        probe(path)
    except BadVideo as error:
        return str(error)
    return None
