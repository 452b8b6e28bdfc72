"""All that a dataset holds: its clips, and where their videos are."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import get_args

from posvc.datasets.annotations import (
    MOST_WORDS,
    Annotations,
    empty_splits,
    has_words,
    split_sizes,
    too_long,
)
from posvc.datasets.clips import SPLITS, Clip, Listing, Segment, Video
from posvc.datasets.demo import demo_clips
from posvc.datasets.feature_files import clips_with_features
from posvc.datasets.fields import USUAL, Fields
from posvc.datasets.leaks import equal_videos, kept_together, leaks, refusal
from posvc.datasets.msrvtt import read_msrvtt
from posvc.datasets.msvd import numbers_by_order, read_msvd
from posvc.datasets.remembered import remembered_table
from posvc.datasets.video_folder import Found, VideoFolder
from posvc.datasets.videos import without_suffix
from posvc.datasets.youtube import read_activitynet, read_vatex, read_youcook2
from posvc.errors import PosvcError, printable
from posvc.settings.config import DatasetSettings
from posvc.settings.corpus import Role, SourceSettings
from posvc.settings.video import FeatureRecipe
from posvc.store.digests import Digests

PUBLISHED = {
    "msvd": read_msvd,
    "msrvtt": read_msrvtt,
    "activitynet": read_activitynet,
    "vatex": read_vatex,
    "youcook2": read_youcook2,
}
_FETCHED = ("msvd", "msrvtt")  # ActivityNet's videos come by request
_LISTED_PROBLEMS = 20
_NUMBERED = re.compile(r"vid(?:eo)?([0-9]{1,9})")


@dataclass(frozen=True)
class Contents:
    clips: list[Clip]
    videos: list[Video]
    notes: list[str]  # for the user: what was left out, and why
    seconds: float | None = None  # of all `videos` together, where the annotations tell
    listing: Listing = field(default_factory=lambda: Listing({}, {}))
    overlapping: frozenset[str] = frozenset()  # clips that share footage with an earlier split

    @property
    def missing(self) -> list[Video]:
        return [video for video in self.videos if video.path is None]

    def videos_of(self, clips: Iterable[Clip]) -> list[Video]:
        """The videos of a few of the clips, such as a gallery's, with only those segments."""
        return videos_of(clips, *self._paths_and_rates)

    @cached_property
    def _paths_and_rates(self) -> tuple[dict[str, Path], dict[str, float]]:
        paths = {video.id: video.path for video in self.videos if video.path}
        return paths, {video.id: video.folder_fps for video in self.videos if video.folder_fps}


def read_contents(
    name: str,
    settings: DatasetSettings,
    recipes: Sequence[FeatureRecipe],
    needed: Collection[str] = SPLITS,
    digests: Digests | None = None,
) -> Contents:
    """`recipes` are the features asked for: they decide what `only_present` requires of a clip.

    Each `needed` split must have a clip.
    """
    source, digests = _as_unpacked(name, settings.source), digests or Digests()
    options = {role: f"datasets.{name}.fields.{role}" for role in get_args(Role)}
    named = dict[str, str | None](settings.fields.items())
    annotations = read_annotations(source, needed, Fields(named, options), digests)
    notes = list(annotations.notes)
    imported = list(dict.fromkeys(r.backbone.path for r in recipes if r.backbone.path))
    needs_videos = not imported or any(recipe.frames for recipe in recipes)
    rates = {}
    if source.format == "demo":
        notes.append("These clips are synthetic: the scores say nothing about real video.")
        found = {
            c.video: Path("results", name, "videos", f"{c.video}.mp4") for c in annotations.clips
        }
    else:
        found, frame_folders, unused = _find_videos(source, annotations)
        rates = dict.fromkeys(frame_folders, settings.folder_fps)
        if unused and needs_videos:
            notes.append(
                f"Videos with no caption row, which are left out: {len(unused):,}, such as "
                f"'{printable(unused[0])}'."
            )
    equal = equal_videos({} if source.format == "demo" else found, digests.first_content)
    if annotations.split_by == "posvc" and equal:
        annotations = kept_together(annotations, equal, notes)
        _check(annotations.clips, source.captions, source.format, needed)
    clips = annotations.clips
    if settings.only_present:
        kept = [clip for clip in clips if clip.video in found or not needs_videos]
        for path in imported:
            present = clips_with_features(path, (clip.id for clip in kept))
            kept = [clip for clip in kept if clip.id in present]
        places = [source.videos] * needs_videos + imported
        notes.append(_count_present(kept, clips, places, bool(imported), needed))
        clips = kept
    videos = videos_of(clips, found, rates)
    seconds = annotations.seconds
    total = sum(seconds[video.id] for video in videos) if seconds else None
    pairs = [] if annotations.split_by == "posvc" else [*leaks(clips, equal, annotations.origins)]
    if pairs and annotations.split_by == "user" and "train" in needed:
        raise refusal(pairs, source.captions, annotations.rows)
    overlapping = frozenset(later.id for _, later in pairs if annotations.split_by == "published")
    return Contents(clips, videos, notes, total, _listing(annotations, source.format), overlapping)


def read_annotations(
    source: SourceSettings,
    needed: Collection[str] = SPLITS,
    fields: Fields = USUAL,
    digests: Digests | None = None,
) -> Annotations:
    """The usable clips, in the order of their ids."""
    if source.format == "demo":
        return Annotations(demo_clips(source))
    if source.captions is None:
        raise PosvcError(f"A dataset of format {source.format} needs 'captions'. Add that key.")
    if source.format == "table":
        annotations = remembered_table(source.captions, fields, digests or Digests())
    else:
        published = PUBLISHED[source.format](source.captions, fields)
        annotations = _drop_unusable(published, source.captions)
    _check(annotations.clips, source.captions, source.format, needed)
    by_id = sorted(annotations.clips, key=lambda clip: clip.id)
    return replace(annotations, clips=by_id, file_order=annotations.clips)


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
    video_problem: Callable[[Path, float | None], str | None],
) -> None:
    """Stop before any job if videos are missing, and name the unreadable ones with them.

    `video_problem` takes a video's path and its `folder_fps`.
    """
    missing = contents.missing
    if not missing:
        return
    if len(missing) == len(contents.videos):
        fetch = (
            f"Run 'posvc fetch {settings.format}'. Or put" if settings.format in _FETCHED else "Put"
        )
        raise PosvcError(
            f"None of the {len(missing):,} videos of {name} is in {settings.videos}. {fetch} them "
            f"there, named like {without_suffix(missing[0].id)}.mp4 (any common format), or set "
            f"datasets.{name}.videos."
        )
    if settings.bad_videos == "skip":
        return
    problems = [
        f"{video.path}: {problem}"
        for video in contents.videos
        if video.path and (problem := video_problem(video.path, video.folder_fps))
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


def _as_unpacked(name: str, source: SourceSettings) -> SourceSettings:
    """A published dataset may also lie in data/<name> as its archives unpack there."""
    home = Path("data", name)
    if source.format not in PUBLISHED or not home.is_dir():
        return source
    videos, captions = (
        home if path == home / usual and not (home / usual).exists() else path
        for path, usual in ((source.videos, "videos"), (source.captions, "annotations"))
    )
    return replace(source, videos=videos, captions=captions)


def _listing(annotations: Annotations, kind: str) -> Listing:
    """MSVD and MSR-VTT go by their clips' numbers, which for MSVD is also the order of names."""
    clips = annotations.file_order or annotations.clips
    if kind in ("msvd", "msrvtt"):
        clips = sorted(
            annotations.clips, key=lambda c: int(m[1]) if (m := _NUMBERED.fullmatch(c.id)) else 0
        )
    splits = {split: [clip.id for clip in clips if clip.split == split] for split in SPLITS}
    return Listing(splits, dict(annotations.aliases) if kind == "msvd" else {})


def _find_videos(source: SourceSettings, annotations: Annotations) -> Found:
    assert source.videos and source.captions
    folder = VideoFolder(source.videos, bases=[source.captions.parent])
    aliases = annotations.aliases
    if source.format == "msvd" and not aliases:
        aliases = {number: name for name, number in numbers_by_order(folder.stems()).items()}
    return folder.find({clip.video for clip in annotations.clips}, aliases)


def _count_present(
    kept: Sequence[Clip],
    clips: Sequence[Clip],
    places: Sequence[Path | None],
    imported: bool,
    needed: Collection[str],
) -> str:
    sizes, before = split_sizes(kept), split_sizes(clips)
    counts = ", ".join(f"{size:,} of {before[split]:,} {split}" for split, size in sizes.items())
    what = "clip" if imported else "video"
    if empty := empty_splits(kept, needed):
        raise PosvcError(
            f"No {what} of the {empty} split is present ({counts} clips are). Add {what}s of each "
            f"split to {' and '.join(map(str, places))}."
        )
    limit = "clips whose features" if imported else "videos that"
    return f"Limited to the {limit} are present: {counts} clips."


def _drop_unusable(annotations: Annotations, path: Path) -> Annotations:
    """Published files have a few faults, which their users cannot be asked to mend."""
    kept = []
    dropped: Counter[str] = Counter()
    for clip in annotations.clips:
        longest = max(map(len, clip.captions), default=0)
        if longest > MOST_WORDS and (
            problem := next(filter(None, map(too_long, clip.captions)), None)
        ):
            raise PosvcError(f"{path}: a caption of '{clip.id}' {problem}")
        captions = tuple(filter(has_words, clip.captions))
        dropped["captions with no words"] += len(clip.captions) - len(captions)
        if not captions:
            dropped["clips with no captions"] += 1
        elif clip.start is not None and clip.end is not None and clip.end <= clip.start:
            dropped["segments that end no later than they start"] += 1
        else:
            kept.append(clip if captions == clip.captions else replace(clip, captions=captions))
    notes = [f"Dropped {what}: {count:,}." for what, count in dropped.items() if count]
    return replace(annotations, clips=kept, notes=[*annotations.notes, *notes])


def _check(clips: Sequence[Clip], path: Path | None, kind: str, needed: Collection[str]) -> None:
    if not clips:
        raise PosvcError(f"{path} holds no captions. Add some, or check the path.")
    if empty := empty_splits(clips, needed):
        cure = (
            "Give every split a clip in a 'split' column; without one, a hash of the name sends "
            "about a tenth of the videos to val and a tenth to test."
            if kind == "table"
            else "Set 'captions' to the folder that holds the annotations of all splits."
        )
        raise PosvcError(f"{path} has no clip in the {empty} split. {cure}")
    name, count = Counter(clip.id for clip in clips).most_common(1)[0]
    if count > 1:
        raise PosvcError(f"{path} lists the clip '{name}' {count} times. Keep it in one split.")
