"""Clips of different splits that show the same footage: equal files, or overlapping segments."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from math import inf
from pathlib import Path
from stat import S_ISDIR

from posvc.datasets.annotations import Annotations
from posvc.datasets.clips import SPLITS, Clip, Origin
from posvc.errors import PosvcError

Span = tuple[float | None, float | None]  # in seconds; None for a whole video
LISTED = 20


def overlap(one: Span, other: Span) -> bool:
    """Segments that only touch share no frame."""
    return max(one[0] or 0, other[0] or 0) < min(one[1] or inf, other[1] or inf)


def equal_videos(paths: Mapping[str, Path], content: Callable[[Path], str]) -> dict[str, str]:
    """The content of each video that another equals. Only files of one size are read."""
    sizes = {video: _size(path) for video, path in paths.items()}
    alike = Counter(sizes.values())
    read = {
        video: content(paths[video]) for video, size in sizes.items() if size and alike[size] > 1
    }
    counts = Counter(read.values())
    return {video: found for video, found in read.items() if counts[found] > 1}


def kept_together(found: Annotations, equal: Mapping[str, str], notes: list[str]) -> Annotations:
    """Equal videos go to the earliest of their splits, so that no training clip becomes a test."""
    splits = defaultdict(list)
    for clip in (clip for clip in found.clips if clip.video in equal):
        splits[equal[clip.video]].append(clip.split)
    moved = {
        clip.id: replace(clip, split=split)
        for clip in found.clips
        if clip.video in equal
        and (split := min(splits[equal[clip.video]], key=SPLITS.index)) != clip.split
    }
    if moved:
        notes.append(f"Clips moved to the split of a copy of their video: {len(moved):,}.")
    clips, order = ([moved.get(c.id, c) for c in each] for each in (found.clips, found.file_order))
    return replace(found, clips=clips, file_order=order)


def origins_by_name(clips: Sequence[Clip]) -> dict[str, Origin]:
    """Of those that are named for their source, their start and their end."""
    names = filter(None, (re.fullmatch(r"(.+)_([0-9]{1,9})_([0-9]{1,9})", c.id) for c in clips))
    return {name[0]: (name[1], float(name[2]), float(name[3])) for name in names}


def leaks(
    clips: Sequence[Clip], equal: Mapping[str, str], origins: Mapping[str, Origin]
) -> Iterator[tuple[Clip, Clip]]:
    """Pairs, each in the order of the splits. `origins` say what clips were cut from."""
    by_footage: dict[tuple[str, str], list[tuple[Clip, Span]]] = defaultdict(list)
    for clip in sorted(clips, key=lambda clip: SPLITS.index(clip.split)):
        file = ("bytes", equal[clip.video]) if clip.video in equal else ("name", clip.video)
        by_footage[file].append((clip, (clip.start, clip.end)))
        if origin := origins.get(clip.id):
            by_footage["origin", origin[0]].append((clip, origin[1:]))
    for alike in by_footage.values():
        if alike[0][0].split != alike[-1][0].split:
            for (one, its), (other, theirs) in combinations(alike, 2):
                if one.split != other.split and overlap(its, theirs):
                    yield one, other


def refusal(
    pairs: Sequence[tuple[Clip, Clip]], path: Path | None, rows: Mapping[str, int]
) -> PosvcError:
    """Of a split of the user's own."""
    lines = [f"{path} has the same footage in two splits, which would flatter the scores:"]
    for one, other in pairs[:LISTED]:
        named = " and ".join(f"row {rows[c.id]} ({c.id}, {c.split})" for c in (one, other))
        lines.append(
            f"  {named}: {'overlapping segments' if one.video == other.video else 'the same video'}"
        )
    lines += [f"  ... and {len(pairs) - LISTED:,} more"] * (len(pairs) > LISTED)
    lines.append("Give each pair one split, or remove the split column and let posvc split them.")
    return PosvcError("\n".join(lines))


def _size(path: Path) -> int:
    if not S_ISDIR((status := path.stat()).st_mode):
        return status.st_size
    return sum(file.stat().st_size for file in path.iterdir() if file.is_file())
