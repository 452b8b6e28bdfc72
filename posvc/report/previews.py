"""Playable copies of the clips that the report shows. They travel inside the page."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from posvc.datasets.clips import Segment, Video
from posvc.files import read_versioned, write_versioned
from posvc.report.gallery import NO_VIDEO, data_address
from posvc.report.highlights import highlights
from posvc.report.inputs import PreviewJob
from posvc.video.limits import BadVideo

_KIND, _VERSION = "previews", 1


@dataclass(frozen=True)
class Preview:
    """A clip as a data address, or the reason why there is none."""

    video: str = ""
    speed: float = 1
    problem: str = ""


def make_previews(job: PreviewJob, videos: Iterable[Video], output: Path) -> None:
    """`videos` are all of the split's. Only those of the chosen clips are opened."""
    played = (each for each in highlights(job.runs, job.validation, len(job.gallery)) if each.plays)
    chosen = {*job.gallery, *(clip for highlight in played for clip in highlight.clips)}
    previews = {
        segment.clip: _preview(video, segment)
        for video in videos
        for segment in video.segments
        if segment.clip in chosen
    }
    write_versioned(output, _KIND, _VERSION, {"clips": previews})


def read_previews(path: Path) -> dict[str, Preview]:
    stored = read_versioned(path, _KIND, _VERSION)["clips"]
    return {clip: Preview(**preview) for clip, preview in stored.items()}


def _preview(video: Video, segment: Segment) -> Preview:
    from posvc.extraction.preview import encode_preview  # the codecs, which the page does without

    if video.path is None:
        return Preview(problem=NO_VIDEO)
    try:
        content, speed = encode_preview(video.path, segment, video.folder_fps)
    except BadVideo as error:
        return Preview(problem=str(error))
    return Preview(data_address("video/webm", content), speed)
