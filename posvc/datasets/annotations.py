"""What the readers of annotation files share: their result, opening files, and splits."""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from posvc.datasets.clips import SPLITS, Clip, Origin, Split
from posvc.errors import PosvcError

MOST_CHARACTERS, MOST_WORDS = 5_000, 1_000  # of a caption. METEOR pairs all words that match
SPLIT_NAMES: dict[str, Split] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validate", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_WORD_CHARACTER = re.compile(r"[^\W_]")
WORD = re.compile(r"[^\W_]+|[^\s.,]")  # METEOR takes a symbol for one too


@dataclass(frozen=True)
class Annotations:
    clips: list[Clip]
    seconds: Mapping[str, float] = field(default_factory=dict)  # each video's length, if told
    aliases: Mapping[str, str] = field(default_factory=dict)  # the other name of a video's file
    notes: Sequence[str] = ()
    file_order: Sequence[Clip] = ()  # the clips again, as they were read
    split_by: Literal["published", "user", "posvc"] = "published"
    rows: Mapping[str, int] = field(default_factory=dict)  # in a table, each clip's first row
    origins: Mapping[str, Origin] = field(default_factory=dict)  # of clips that come already cut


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


@contextmanager
def expecting(path: Path, layout: str) -> Iterator[None]:
    """Report a file that turns out not to have `layout` while the block takes it apart."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        detail = f"no {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise PosvcError(f"{path} is not {layout} ({detail}). Mend or replace it.") from error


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


def files_of(path: Path, layouts: Sequence[Sequence[str]], dataset: str = "") -> list[Path]:
    """The file that is named, even if it is absent, or a folder's. `dataset` can be fetched."""
    if path.is_file() or (path.suffix.lower() in (".json", ".csv", ".txt") and not path.is_dir()):
        return [path]
    if files := locate(path, layouts):
        return files
    choices = "; or ".join(", ".join(names) for names in layouts)
    put = f"Run 'posvc fetch {dataset}', or put" if dataset else "Put"
    raise PosvcError(f"Annotations are missing. {put} one of these sets in {path}: {choices}.")


def has_words(caption: str) -> bool:
    return _WORD_CHARACTER.search(caption) is not None


def too_long(caption: str) -> str | None:
    """The end of a message, if it is."""
    if len(caption) > MOST_CHARACTERS:
        count, most, unit = len(caption), MOST_CHARACTERS, "characters"
    elif len(caption) > MOST_WORDS and (count := len(WORD.findall(caption))) > MOST_WORDS:
        most, unit = MOST_WORDS, "words"
    else:
        return None
    return f"has {count:,} {unit}, and none may be over {most:,} {unit}. Shorten it."


def segment_id(video: str, start: float, end: float) -> str:
    """Made from the times, so that adding or reordering annotations renames no clip."""
    return f"{video}_{start:.10g}_{end:.10g}"


def hashed_split(video: str, val: range = range(80, 90), test: range = range(90, 100)) -> Split:
    """By percentile. It depends on nothing but the id, so adding a video moves no other."""
    percentile = int.from_bytes(hashlib.sha256(video.encode()).digest()[:8]) % 100
    return "val" if percentile in val else "test" if percentile in test else "train"


def split_sizes(clips: Iterable[Clip]) -> dict[Split, int]:
    sizes = dict.fromkeys(SPLITS, 0)
    for clip in clips:
        sizes[clip.split] += 1
    return sizes


def empty_splits(clips: Iterable[Clip], needed: Collection[str]) -> str:
    """The names of the needed splits that have no clip, for a message."""
    sizes = split_sizes(clips)
    return " or ".join(split for split in SPLITS if split in needed and not sizes[split])
