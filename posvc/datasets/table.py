"""A user's own captions, as a dataset."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from posvc.datasets.annotations import SPLIT_NAMES, Annotations, has_words, hashed_split, too_long
from posvc.datasets.clips import Clip, Split
from posvc.datasets.fields import USUAL, Fields
from posvc.datasets.records import CaptionFile, Record
from posvc.datasets.videos import name_videos
from posvc.errors import PosvcError

_MOST_PROBLEMS_SHOWN = 20
_NO_WORDS = "has no words. Write one, or remove the row."


def read_table(path: Path, fields: Fields = USUAL) -> Annotations:
    """Read the file, or report all its bad rows at once. A folder is in Hugging Face's layout."""
    if not (files := table_files(path)):
        raise PosvcError(
            f"There is no caption table at {path}. Set 'captions' to a CSV, TSV, JSON or Parquet "
            "file with the columns video and caption, or to a folder with metadata.csv."
        )
    fields = fields.alone("split", "start", "end", "span")
    parts = [_read(CaptionFile(file, fields), path) for file in files]
    rows = {clip: row for part in parts for clip, row in part.rows.items()}
    return replace(parts[0], clips=[clip for part in parts for clip in part.clips], rows=rows)


def table_files(path: Path) -> list[Path]:
    """All that `read_table` reads."""
    return [path] if path.is_file() else metadata_files(path)


def metadata_files(folder: Path) -> list[Path]:
    """One for the whole folder, or one in the folder of each split."""
    found = (sorted(folder.glob(f"{depth}metadata.*")) for depth in ("", "*/", "*/*/"))
    files = next(filter(None, found), [])
    return list({f.parent: f for f in files if f.suffix in (".csv", ".jsonl", ".parquet")}.values())


def _read(file: CaptionFile, top: Path) -> Annotations:
    records, named = file.records(as_table=True), file.fields.named
    inside = "".join(f"{part}/" for part in file.path.relative_to(top).parent.parts)
    paths = [inside + record.id for record in records]
    splits = [record.about.get("split") for record in records]
    if file.chosen.get("id") == "file_name" and not any(splits) and named.get("split") is None:
        splits = [next((f for f in p.split("/")[:-1] if f in SPLIT_NAMES), None) for p in paths]
    videos, has_splits = name_videos(paths), any(s is not None for s in splits)
    clips: dict[str, Clip] = {}
    later: defaultdict[str, list[Record]] = defaultdict(list)
    firsts, problems = dict[str, Record](), dict[int, str]()
    for record, path, split in zip(records, paths, splits, strict=True):
        try:
            _check(record, path, videos)
            (name, video), times = videos[path], record.about["times"]
            split = _split(str(split or "")) if has_splits else hashed_split(name)
            clip = Clip(record.clip(name), video, split, tuple(record.captions), *times)
            if (first := clips.setdefault(clip.id, clip)) is not clip:
                _check_same(clip, first, firsts[clip.id].rows[0])
                later[clip.id].append(record)
            firsts.setdefault(clip.id, record)
        except ValueError as error:
            problems |= dict.fromkeys(record.rows, str(error))
        for index, caption in enumerate(record.captions):
            if problem := too_long(caption or "") or (not has_words(caption or "") and _NO_WORDS):
                problems.setdefault(record.rows[index], f"the caption {problem}")
    if problems:
        lines = [f"{file.where(r)}: {problems[r]}" for r in sorted(problems)[:_MOST_PROBLEMS_SHOWN]]
        more = len(problems) - len(lines)
        raise PosvcError("\n".join(lines + [f"... and {more:,} more rows."] * (more > 0)))
    for name, others in later.items():  # Its rows spell it in several ways.
        pairs = (p for r in (firsts[name], *others) for p in zip(r.rows, r.captions, strict=True))
        captions = tuple(caption for _, caption in sorted(pairs, key=lambda pair: pair[0]))
        clips[name] = replace(clips[name], captions=captions)
    start = "start" if named.get("start") else file.chosen.get("start", "start")
    if start.lower() != "start" and len({c.video for c in clips.values() if c.end}) == len(clips):
        raise PosvcError(
            f"In {file.path}, each video has one '{start}', so they may be cut already. Under the "
            f"dataset's 'fields', set start: '' and end: '' if they are, or else start: {start}."
        )
    rows = {name: record.rows[0] for name, record in firsts.items()}
    return Annotations([*clips.values()], split_by="user" if has_splits else "posvc", rows=rows)


def _check(record: Record, path: str, videos: Collection[str]) -> None:
    if "problem" in (about := record.about):
        raise ValueError(about["problem"])
    if not record.id:
        raise ValueError("it names no video. Fill that in, or remove the row.")
    if not record.id.isprintable() and min(record.id) < " ":
        raise ValueError(f"the name {record.id!r} has a line break or control code. Remove it.")
    if path not in videos:
        raise ValueError(f"the table has '{path}' with several extensions. Add the right one.")
    start, end, times = about["start"], about["end"], about["times"]
    if (start == "") != (end == ""):
        raise ValueError("it has only one of start and end. Give both, or neither.")
    if times and not 0 <= times[0] < times[1]:
        raise ValueError(f"the end, {end}, is not after the start, {start}. Correct the times.")


def _check_same(clip: Clip, first: Clip, row: int) -> None:
    if (clip.video, clip.start, clip.end) != (first.video, first.start, first.end):
        raise ValueError(f"another clip is named '{clip.id}' too (row {row}). Rename its video.")
    if clip.split != first.split:
        where = f"{clip.split} here and in {first.split} in row {row}"
        raise ValueError(f"'{clip.id}' is in {where}. Keep it in one split.")


def _split(name: str) -> Split:
    if name.lower() not in SPLIT_NAMES:
        problem = f"'{name}' is not a split" if name else "the split is empty"
        raise ValueError(f"{problem}. Write train, val or test.")
    return SPLIT_NAMES[name.lower()]
