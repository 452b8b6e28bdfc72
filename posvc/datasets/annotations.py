"""What the readers of annotation files share."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from posvc.errors import PosvcError

MOST_CAPTION_CHARACTERS = 5_000
_WORD_CHARACTER = re.compile(r"[^\W_]")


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
    try:
        return json.loads(read_text(path))
    except ValueError as error:
        raise PosvcError(f"{path} is not valid JSON ({error}). Mend or replace it.") from error


@contextmanager
def expecting(path: Path, layout: str) -> Iterator[None]:
    """Report a file that turns out not to have `layout` while the block takes it apart."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        detail = f"no {error}" if isinstance(error, KeyError) else error
        raise PosvcError(f"{path} is not {layout} ({detail}). Mend or replace it.") from error


def require(folder: Path, names: Sequence[str], origin: str) -> list[Path]:
    """The named files, or an error that says which to get and where to put them."""
    missing = [name for name in names if not (folder / name).is_file()]
    if missing:
        raise PosvcError(
            f"Annotations are missing. Get {', '.join(missing)} from {origin}, "
            f"and put them in {folder}."
        )
    return [folder / name for name in names]


def has_words(caption: str) -> bool:
    return _WORD_CHARACTER.search(caption) is not None


def segment_id(video: str, start: float, end: float) -> str:
    """Made from the times, so that adding or reordering annotations renames no clip."""
    return f"{video}_{start:.10g}_{end:.10g}"
