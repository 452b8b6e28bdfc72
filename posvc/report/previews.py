"""Playable copies of clips: a few that travel inside the report, and on request all, beside it."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from posvc.datasets.clips import Segment, Video
from posvc.files import atomic, digest, read_versioned, write_versioned
from posvc.report.gallery import NO_VIDEO, data_address
from posvc.report.highlights import telling_clips
from posvc.report.inputs import PreviewJob
from posvc.video.limits import BadVideo

COPIES = "playable"  # the folder beside the report
_KIND, _VERSION = "previews", 2


@dataclass(frozen=True)
class Preview:
    """A clip as a data address, or the file that holds it, or the reason why there is neither."""

    video: str = ""
    speed: float = 1
    source: str = ""
    problem: str = ""


def make_previews(job: PreviewJob, videos: Iterable[Video], output: Path) -> None:
    """`videos` are all of the split's. Only those of the chosen clips are opened."""
    chosen = {*job.gallery, *telling_clips(job.runs, job.validation, len(job.gallery))}
    previews = {
        segment.clip: _preview(video, segment, segment.clip in chosen)
        for video in videos
        for segment in video.segments
    }
    write_versioned(output, _KIND, _VERSION, {"clips": previews})


def read_previews(path: Path) -> dict[str, Preview]:
    stored = read_versioned(path, _KIND, _VERSION)["clips"]
    return {clip: Preview(**preview) for clip, preview in stored.items()}


def make_copies(videos: Iterable[Video], folder: Path, threads: int = 1) -> None:
    """A clip that cannot be read gets no file, and a line in the log."""

    def copy(video: Video) -> None:
        for segment in video.segments:
            try:
                content, _ = _encoded(video, segment)
            except BadVideo as error:
                print(f"No copy of {segment.clip}: {error}")
                continue
            with atomic(folder / copy_name(segment.clip)) as scratch:
                scratch.write_bytes(content)

    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(copy, videos))


def copy_name(clip: str) -> str:
    """An id need not be a legal file name."""
    return f"{digest(clip)}.webm"


def _preview(video: Video, segment: Segment, inside: bool) -> Preview:
    if video.path and not inside:
        return Preview(source="" if video.folder_fps else str(video.path))
    try:
        content, speed = _encoded(video, segment)
    except BadVideo as error:
        return Preview(problem=str(error))
    return Preview(data_address("video/webm", content), speed)


def _encoded(video: Video, segment: Segment) -> tuple[bytes, float]:
    from posvc.extraction.preview import encode_preview  # the codecs, which the page does without

    if video.path is None:
        raise BadVideo(NO_VIDEO)
    return encode_preview(video.path, segment, video.folder_fps)
