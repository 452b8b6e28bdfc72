"""A user's own table: a row for each caption."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from posvc.datasets.annotations import (
    MOST_CAPTION_CHARACTERS,
    SPLIT_NAMES,
    has_words,
    hashed_percentile,
    segment_id,
    too_long,
)
from posvc.datasets.clips import Clip, Split
from posvc.datasets.rows import Row, read_rows
from posvc.datasets.videos import name_videos, plain_path
from posvc.errors import PosvcError

_MOST_PROBLEMS_SHOWN = 20
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,3}):([0-5]?\d(?:[.,]\d+)?)")
_PLAIN = re.compile(r"(?:\d{1,9}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?0?\d)?")
_GROUPED = re.compile(r"([1-9]\d{0,2})([.,\s])(\d{3}(?:(?!\2)[.,]\d+)?)")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2},\d{3}")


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
    if (length := len(caption) + len(row.surplus)) > MOST_CAPTION_CHARACTERS:
        raise ValueError(f"the caption {too_long(length)}")
    if row.surplus:
        raise ValueError("it has more cells than the header. Put the caption in double quotes.")
    name = _video_name(video)
    if not has_words(caption):
        raise ValueError(f"the caption of '{video}' has no words. Write one, or remove the row.")
    return _Entry(
        row.number,
        name,
        " ".join(caption.split()),
        _split(row.cells["split"]) if "split" in row.cells else None,
        _times(row.cells.get("start", ""), row.cells.get("end", "")),
    )


@lru_cache(maxsize=1024)  # a video's rows mostly follow each other, and then share one string
def _video_name(written: str) -> str:
    if not written:
        raise ValueError("it names no video. Fill that in, or remove the row.")
    if min(written) < " ":
        raise ValueError(
            f"the name {written!r} has a line break or control character. Remove that."
        )
    return plain_path(written)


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
    first, last = _seconds(start), _seconds(end)
    if last <= first:
        raise ValueError(f"the end, {end}, is not after the start, {start}. Correct the times.")
    return first, last


def _seconds(text: str) -> float:
    """Read 75.5, 75,5, 1,200.5 or 1:15.5. A ValueError says what to write instead."""
    if _AMBIGUOUS.fullmatch(text):
        raise ValueError(
            f"the time '{text}' could mean {text.replace(',', '.')} or {text.replace(',', '')} "
            "seconds. Write one of these."
        )
    if _PLAIN.fullmatch(text):
        return _number(text)
    if match := _GROUPED.fullmatch(text):
        return _number(match[1] + match[3])
    if match := _CLOCK.fullmatch(text):
        hours, minutes, seconds = map(_number, match.groups("0"))
        return round(3600 * hours + 60 * minutes + seconds, 6)
    raise ValueError(f"'{text}' is not a time. Write seconds, such as 75.5, or 1:15.5.")


def _number(text: str) -> float:
    return round(float(text.replace(",", ".")), 6)


def _group(entries: Sequence[_Entry]) -> tuple[list[Clip], list[tuple[int, str]]]:
    """The clips, and the rows that cannot join theirs."""
    videos = name_videos({entry.video for entry in entries})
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
        clips.append(Clip(clip, file, first.split or _hashed_split(name), captions, *first.times))
    return clips, problems


def _hashed_split(video: str) -> Split:
    percentile = hashed_percentile(video)
    return "train" if percentile < 80 else "val" if percentile < 90 else "test"


def _report(path: Path, problems: Sequence[tuple[int, str]]) -> str:
    lines = [f"{path}, row {row}: {problem}" for row, problem in problems[:_MOST_PROBLEMS_SHOWN]]
    if len(problems) > len(lines):
        lines.append(f"... and {len(problems) - len(lines):,} more rows.")
    return "\n".join(lines)
