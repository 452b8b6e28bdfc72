"""What the readers of annotation files share: their result, opening files, and splits."""

import hashlib
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from posvc.datasets.clips import SPLITS, Clip, Split
from posvc.errors import PosvcError

MOST_CAPTION_CHARACTERS = 5_000
SPLIT_NAMES: dict[str, Split] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validate", "validation"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_WORD_CHARACTER = re.compile(r"[^\W_]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


@dataclass(frozen=True)
class Annotations:
    clips: list[Clip]
    seconds: Mapping[str, float] = field(default_factory=dict)  # each video's length, if told
    aliases: Mapping[str, str] = field(default_factory=dict)  # the other name of a video's file
    notes: Sequence[str] = ()
    file_order: Sequence[Clip] = ()  # the clips again, as they were read


def read_text(path: Path, errors: str = "strict") -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors=errors)
    except UnicodeDecodeError as error:
        raise PosvcError(
            f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8; in a spreadsheet, "
            'choose "CSV UTF-8".'
        ) from error
    except OSError as error:
        raise PosvcError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_json(path: Path) -> Any:
    return parse_json(path, read_text(path))


def parse_json(path: Path, text: str) -> Any:
    """One JSON value, or a list of them if each line holds one."""
    try:
        try:
            content = json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            content = list(_json_lines(text))
        if _ESCAPED_SURROGATE.search(text):
            json.dumps(content, ensure_ascii=False).encode()  # half a pair could never be stored
    except (ValueError, RecursionError) as error:
        raise PosvcError(f"{path} is not valid JSON ({error}). Mend or replace it.") from error
    return content


def _json_lines(text: str) -> Iterator[Any]:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                yield json.loads(line)
        except json.JSONDecodeError as error:
            raise ValueError(f"{error.msg}: line {number} column {error.colno}") from error


@contextmanager
def expecting(path: Path, layout: str) -> Iterator[None]:
    """Report a file that turns out not to have `layout` while the block takes it apart."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        detail = f"no {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise PosvcError(f"{path} is not {layout} ({detail}). Mend or replace it.") from error


def names_a_file(path: Path) -> bool:
    """As opposed to a folder. A file that is absent is reported, and no other takes its place."""
    return path.is_file() or (
        path.suffix.lower() in (".json", ".csv", ".txt") and not path.is_dir()
    )


def locate(folder: Path, layouts: Sequence[Sequence[str]]) -> list[Path]:
    """The files of the first whole layout in `folder`, or else in an archive's folders there."""
    for depth in ("", "*/", "*/*/"):
        for names in layouts:
            homes = sorted(file.parent for file in folder.glob(depth + names[0]))
            whole = [home for home in homes if all((home / name).is_file() for name in names)]
            if len(whole) > 1:
                raise PosvcError(
                    f"There are annotations in both {whole[0]} and {whole[1]}. Name the folder "
                    "that is meant."
                )
            if whole:
                return [whole[0] / name for name in names]
    return []


def require(folder: Path, layouts: Sequence[Sequence[str]], dataset: str) -> list[Path]:
    """As `locate`, or an error that says what to get."""
    if files := locate(folder, layouts):
        return files
    choices = "; or ".join(", ".join(names) for names in layouts)
    raise PosvcError(
        f"Annotations are missing. Run 'posvc fetch {dataset}', or put one of these sets in "
        f"{folder}: {choices}."
    )


def has_words(caption: str) -> bool:
    return _WORD_CHARACTER.search(caption) is not None


def too_long(characters: int) -> str:
    return (
        f"has {characters:,} characters, and none may be over {MOST_CAPTION_CHARACTERS:,} "
        "characters. Shorten it."
    )


def segment_id(video: str, start: float, end: float) -> str:
    """Made from the times, so that adding or reordering annotations renames no clip."""
    return f"{video}_{start:.10g}_{end:.10g}"


def hashed_percentile(video: str) -> int:
    """0 to 99. It depends on nothing but the id, so adding a video moves no other."""
    return int.from_bytes(hashlib.sha256(video.encode()).digest()[:8]) % 100


def split_sizes(clips: Iterable[Clip]) -> dict[Split, int]:
    sizes = dict.fromkeys(SPLITS, 0)
    for clip in clips:
        sizes[clip.split] += 1
    return sizes


def empty_splits(clips: Iterable[Clip], needed: Collection[str]) -> str:
    """The names of the needed splits that have no clip, for a message."""
    sizes = split_sizes(clips)
    return " or ".join(split for split in SPLITS if split in needed and not sizes[split])
