"""All that a dataset holds: its clips, and where their videos are."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from posvc.datasets.clips import Clip, Segment, Video
from posvc.datasets.read import read_clips, video_aliases
from posvc.datasets.videos import find_videos, only_present
from posvc.errors import PosvcError
from posvc.settings.config import DatasetSettings
from posvc.settings.features import FeatureRecipe

_LISTED_PROBLEMS = 20


@dataclass(frozen=True)
class Contents:
    clips: list[Clip]
    videos: list[Video]
    notes: list[str]  # for the user: what was left out, and why
    seconds: float | None = None  # of all `videos` together, where the annotations tell

    @property
    def missing(self) -> list[Video]:
        return [video for video in self.videos if video.path is None]

    def videos_of(self, clips: Iterable[Clip]) -> list[Video]:
        """The videos of a few of the clips, such as a gallery's, with only those segments."""
        paths = {video.id: video.path for video in self.videos if video.path}
        rates = {video.id: video.folder_fps for video in self.videos if video.folder_fps}
        return videos_of(clips, paths, rates)


def read_contents(
    name: str, settings: DatasetSettings, recipes: Sequence[FeatureRecipe]
) -> Contents:
    """`recipes` are the features asked for: they decide what `only_present` requires of a clip."""
    assert settings.videos is not None
    clips, notes = read_clips(settings.source)
    names = {clip.video for clip in clips}
    if settings.format == "demo":
        notes = [*notes, "These clips are synthetic: the scores say nothing about real video."]
        found = {video: Path("results", name, "videos", f"{video}.mp4") for video in names}
    else:
        found = find_videos(settings.videos, names, video_aliases(settings.source))
    if settings.only_present:
        clips, note = only_present(clips, found)
        notes = [*notes, note]
    return Contents(clips, videos_of(clips, found), notes)


def videos_of(
    clips: Iterable[Clip], paths: Mapping[str, Path], folder_fps: Mapping[str, float] | None = None
) -> list[Video]:
    """`folder_fps` has the rate of each video that is a folder of frames."""
    rates = folder_fps or {}
    segments = defaultdict(list)
    for clip in clips:
        segments[clip.video].append(Segment(clip.id, clip.start, clip.end))
    return [
        Video(name, paths.get(name), tuple(segments[name]), rates.get(name))
        for name in sorted(segments)
    ]


def require_videos(
    name: str,
    settings: DatasetSettings,
    contents: Contents,
    video_problem: Callable[[Path], str | None],
) -> None:
    """Stop before any job if videos are missing, and name the unreadable ones with them."""
    missing = contents.missing
    if not missing:
        return
    if len(missing) == len(contents.videos):
        raise PosvcError(
            f"None of the {len(missing):,} videos of {name} is in {settings.videos}. Get them "
            f"from the dataset's publishers and put them there, named like "
            f"{missing[0].id}.mp4 (any common format), or set datasets.{name}.videos."
        )
    if settings.bad_videos == "skip":
        return
    problems = [
        f"{video.path}: {problem}"
        for video in contents.videos
        if video.path and (problem := video_problem(video.path))
    ]
    problems += [f"{video.id}: missing from {settings.videos}" for video in missing]
    lines = [f"{len(problems):,} of the {len(contents.videos):,} videos of {name} cannot be used:"]
    lines += [f"  {problem}" for problem in problems[:_LISTED_PROBLEMS]]
    if len(problems) > _LISTED_PROBLEMS:
        lines.append(f"  ... and {len(problems) - _LISTED_PROBLEMS:,} more")
    lines.append(
        f"Add or replace them. Or, under datasets.{name}, set 'only_present: true' to "
        "leave out the missing ones, or 'bad_videos: skip' to leave out all of these."
    )
    raise PosvcError("\n".join(lines))
