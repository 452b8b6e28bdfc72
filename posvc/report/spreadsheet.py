"""CSV in which text stays text when a spreadsheet opens it."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from posvc.files import write_text

FORMULA_STARTS = ("=", "+", "-", "@")
# Excel reads a file without this mark in the system's code page, and garbles accents.
BYTE_ORDER_MARK = "\ufeff"

Value = str | float | None


def write_csv(path: Path, rows: Iterable[Sequence[Value]]) -> None:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    text = buffer.getvalue()
    write_text(path, text if text.isascii() else BYTE_ORDER_MARK + text)


def _inert(value: Value) -> Value:
    if not isinstance(value, str):
        return value
    text = " ".join(value.split())
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text
