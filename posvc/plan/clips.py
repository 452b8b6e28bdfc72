"""A dataset's clips and videos, as the planner finds them."""

import json
import zlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from posvc.datasets.clips import Clip, Segment, Video
from posvc.datasets.read import read_clips, video_aliases
from posvc.datasets.videos import find_videos, only_present
from posvc.errors import PosvcError
from posvc.files import digest, to_json, write_text
from posvc.plan import layout
from posvc.settings.load import Study

LISTED_PROBLEMS = 20


@dataclass(frozen=True)
class Contents:
    clips: list[Clip]
    videos: list[Video]
    notes: list[str]

    @property
    def missing(self) -> list[Video]:
        return [video for video in self.videos if video.path is None]


@dataclass(frozen=True)
class Shard:
    """A dozen jobs read each shard, so what they need of it is worked out once."""

    videos: list[Video]

    @cached_property
    def as_data(self) -> object:
        return json.loads(to_json(self.videos))

    @cached_property
    def identity(self) -> str:
        """Which videos and segments it holds, wherever their files lie."""
        return digest([(video.id, video.segments) for video in self.videos], 24)


def read_contents(study: Study) -> Contents:
    settings = study.settings
    assert settings.videos is not None
    clips, notes = read_clips(settings.source)
    names = {clip.video for clip in clips}
    if settings.format == "demo":
        notes = [*notes, "These clips are synthetic: the scores say nothing about real video."]
        found = {name: layout.RESULTS / study.name / "videos" / f"{name}.mp4" for name in names}
    else:
        found = find_videos(settings.videos, names, video_aliases(settings.source))
    if settings.only_present:
        clips, note = only_present(clips, found)
        notes = [*notes, note]
    return Contents(clips, videos_of(clips, found), notes)


def videos_of(clips: list[Clip], paths: dict[str, Path]) -> list[Video]:
    segments = defaultdict(list)
    for clip in clips:
        segments[clip.video].append(Segment(clip.id, clip.start, clip.end))
    return [Video(name, paths.get(name), tuple(segments[name])) for name in sorted(segments)]


def shard_videos(videos: list[Video], count: int) -> dict[str, Shard]:
    """A video's shard depends on its id alone, so adding one disturbs no other shard."""
    shards = defaultdict(list)
    for video in videos:
        shards[f"{zlib.crc32(video.id.encode()) % count:03}-of-{count:03}"].append(video)
    return {name: Shard(shards[name]) for name in sorted(shards)}


def require_videos(study: Study, contents: Contents) -> None:
    """Stop before any job if videos are missing, and name the unreadable ones with them."""
    if not contents.missing:
        return
    folder = study.settings.videos
    if len(contents.missing) == len(contents.videos):
        raise PosvcError(
            f"None of the {len(contents.videos):,} videos of {study.name} is in {folder}. Get them "
            f"from the dataset's publishers and put them there, named like "
            f"{contents.videos[0].id}.mp4 (any common format), or set datasets.{study.name}.videos."
        )
    if study.settings.bad_videos == "stop":
        raise PosvcError(_bad_videos_message(study, contents))


def _bad_videos_message(study: Study, contents: Contents) -> str:
    from posvc.video.probe import video_problem

    problems = [
        f"{video.path}: {problem}"
        for video in contents.videos
        if video.path and (problem := video_problem(video.path))
    ]
    problems += [f"{video.id}: missing from {study.settings.videos}" for video in contents.missing]
    lines = [f"  {problem}" for problem in problems[:LISTED_PROBLEMS]]
    if len(problems) > LISTED_PROBLEMS:
        whole = layout.RESULTS / study.name / "bad-videos.txt"
        write_text(whole, "\n".join(problems) + "\n")
        lines.append(f"  ... and {len(problems) - LISTED_PROBLEMS:,} more: see {whole}")
    return "\n".join(
        [
            f"{len(problems):,} of the {len(contents.videos):,} videos of {study.name} "
            "cannot be used:",
            *lines,
            f"Add or replace them. Or, under datasets.{study.name}, set 'only_present: true' to "
            "leave out the missing ones, or 'bad_videos: skip' to leave out all of these.",
        ]
    )
