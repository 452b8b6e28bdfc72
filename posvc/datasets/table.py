"""A user's own table: a row for each caption."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from posvc.datasets.annotations import MOST_CAPTION_CHARACTERS, has_words, segment_id
from posvc.datasets.clips import Clip, Split
from posvc.datasets.rows import Row, read_rows
from posvc.datasets.splits import SPLIT_NAMES, hashed_split
from posvc.datasets.times import parse_seconds
from posvc.datasets.videos import plain_name, without_suffix
from posvc.errors import PosvcError

_MOST_PROBLEMS_SHOWN = 20


class _Entry(NamedTuple):
    row: int
    video: str
    caption: str
    split: Split | None
    times: tuple[float, float] | tuple[()]


def read_table(path: Path) -> list[Clip]:
    """Read the table, or report all its bad rows at once."""
    if not path.is_file():
        raise PosvcError(
            f"There is no caption table at {path}. Set 'captions' to a CSV or TSV file with the "
            "columns video and caption."
        )
    entries, problems = [], []
    for row in read_rows(path, ("video", "caption"), ("split", "start", "end")):
        try:
            entries.append(_entry(row))
        except ValueError as error:
            problems.append((row.number, str(error)))
    clips, conflicts = _group(entries)
    if problems or conflicts:
        raise PosvcError(_report(path, sorted(problems + conflicts)))
    return clips


def _entry(row: Row) -> _Entry:
    video, caption = row.cells["video"], row.cells["caption"]
    if row.surplus:
        raise ValueError("it has more cells than the header. Put the caption in double quotes.")
    if not video:
        raise ValueError("it names no video. Fill that in, or remove the row.")
    if min(video) < " ":
        raise ValueError(f"the name {video!r} has a line break or control character. Remove that.")
    if not has_words(caption):
        raise ValueError(f"the caption of '{video}' has no words. Write one, or remove the row.")
    if len(caption) > MOST_CAPTION_CHARACTERS:
        raise ValueError(f"the caption is over {MOST_CAPTION_CHARACTERS:,} characters. Shorten it.")
    return _Entry(
        row.number,
        plain_name(video).replace("\\", "/").removeprefix("./"),
        " ".join(caption.split()),
        _split(row.cells["split"]) if "split" in row.cells else None,
        _times(row.cells.get("start", ""), row.cells.get("end", "")),
    )


def _split(name: str) -> Split:
    if name.lower() not in SPLIT_NAMES:
        problem = f"'{name}' is not a split" if name else "the split is empty"
        raise ValueError(f"{problem}. Write train, val or test.")
    return SPLIT_NAMES[name.lower()]


def _times(start: str, end: str) -> tuple[float, float] | tuple[()]:
    if not start and not end:
        return ()
    if not start or not end:
        raise ValueError("it has only one of start and end. Give both, or neither.")
    first, last = parse_seconds(start), parse_seconds(end)
    if last <= first:
        raise ValueError(f"the end, {end}, is not after the start, {start}. Correct the times.")
    return first, last


def _group(entries: Sequence[_Entry]) -> tuple[list[Clip], list[tuple[int, str]]]:
    """The clips, and the rows that cannot join theirs."""
    videos = _resolve_videos({entry.video for entry in entries})
    groups: defaultdict[str, list[_Entry]] = defaultdict(list)
    problems = []
    for entry in entries:
        if entry.video not in videos:
            problem = f"the table has '{entry.video}' with several extensions. Add the right one."
            problems.append((entry.row, problem))
            continue
        name = videos[entry.video][0]
        groups[segment_id(name, *entry.times) if entry.times else name].append(entry)
    clips = []
    for clip, group in groups.items():
        first = group[0]
        name, file = videos[first.video]
        for entry in group:
            if (videos[entry.video], entry.times) != ((name, file), first.times):
                problems.append(
                    (
                        entry.row,
                        f"another clip is named '{clip}' too (row {first.row}). Rename its video.",
                    )
                )
            elif entry.split != first.split:
                where = f"{entry.split} here and in {first.split} in row {first.row}"
                problems.append((entry.row, f"'{clip}' is in {where}. Keep it in one split."))
        captions = tuple(entry.caption for entry in group)
        clips.append(Clip(clip, file, first.split or hashed_split(name), captions, *first.times))
    return clips, problems


def _resolve_videos(written: Iterable[str]) -> dict[str, tuple[str, str]]:
    """Each spelling of a video -> its name in clip ids, and the name to look its file up by.

    `a` and `a.mp4` are one video, named `a`. If there is an `a.avi` too, the extensions stay.
    """
    spellings = defaultdict(set)
    for video in written:
        spellings[without_suffix(video)].add(video)
    videos = {}
    for stem, group in spellings.items():
        files = {video: stem + video[len(stem) :].lower() for video in group if video != stem}
        if len(set(files.values())) > 1:
            videos.update({video: (file, file) for video, file in files.items()})
        else:
            videos.update(dict.fromkeys(group, (stem, next(iter(files.values()), stem))))
    return videos


def _report(path: Path, problems: Sequence[tuple[int, str]]) -> str:
    lines = [f"{path}, row {row}: {problem}" for row, problem in problems[:_MOST_PROBLEMS_SHOWN]]
    if len(problems) > len(lines):
        lines.append(f"... and {len(problems) - len(lines):,} more rows.")
    return "\n".join(lines)
