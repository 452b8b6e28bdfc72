"""What a file holds, be it CSV or TSV as people save it, JSON, JSON lines or Parquet."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, product, zip_longest
from pathlib import Path
from typing import Any

from posvc.errors import PosvcError

Row = dict[Any, Any]  # by lower-case name. Cells that are absent are None; any surplus is at None
KeyColumns = Callable[[list[str]], Sequence[str]]  # two, of a row that is a header

_MOST_TITLE_ROWS = 100
_LARGEST_CELL = 2**31 - 1  # csv's own limit would report a long caption as a fault of the file
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_PUBLISHED_NAME = re.compile(r"vid(?:eo)?\d+|\S+_\d+_\d+")
_FILLER = re.compile(r"```\w*|\W*")  # as a whole row: a Markdown fence, or a rule


def parse_json(path: Path, text: str) -> Any:
    """One JSON value, or a list of them if each line holds one."""
    number, text = 0, re.sub(r"(?m)^```\w*$", "", text) if "```" in text else text
    try:
        try:
            content = json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            lines = ((number := n, line) for n, line in enumerate(text.split("\n"), 1))
            content = [json.loads(line) for _, line in lines if line.strip()]
        if _ESCAPED_SURROGATE.search(text):
            json.dumps(content, ensure_ascii=False).encode()  # half a pair could never be stored
        if isinstance(content, dict) and not content.keys() & {"annotations", "sentences"}:
            json.loads(text, object_pairs_hook=_refuse_repeats)  # slow, so not for COCO's lists
    except (ValueError, RecursionError) as error:
        why = f"{error.msg}: line {number}" if number and hasattr(error, "msg") else error
        raise PosvcError(f"{path} is not valid JSON ({why}). Mend or replace it.") from error
    return content


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    if len(dict(pairs)) < len(pairs):
        key, count = Counter(key for key, _ in pairs).most_common(1)[0]
        raise ValueError(f"it has the key '{key[:100]}' {count} times")


def read_parquet(path: Path) -> list[Row]:
    """Columns of bytes are left unread, since they may hold whole videos."""
    from pyarrow import ArrowException, parquet

    try:
        with parquet.ParquetFile(path) as file:
            columns = [each.name for each in file.schema_arrow if "binary" not in str(each.type)]
            return file.read(columns).to_pylist()
    except (ArrowException, OSError, ValueError, OverflowError) as error:
        raise PosvcError(f"Cannot read {path} ({error}). Mend or replace it.") from error


def read_rows(path: Path, text: str, *tests: KeyColumns) -> Iterator[tuple[int, Row]] | None:
    """Those below the first row that passes a test, numbered as a spreadsheet does."""
    csv.field_size_limit(_LARGEST_CELL)
    lines = io.StringIO(text)
    for test, delimiter in product(tests, ",;\t"):
        lines.seek(0)
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            for number, cells in enumerate(islice(rows, _MOST_TITLE_ROWS + 1), 1):
                if keys := test(names := [cell.strip().lower() for cell in cells]):
                    while not names[-1]:
                        names.pop()
                    quoted = csv.reader(lines, rows.dialect, strict=True)
                    below = _tab_records(lines, len(names)) if delimiter == "\t" else quoted
                    return _rows(path, names, keys, below, number)
    return None


def _rows(
    path: Path, names: list[str], keys: Sequence[str], below: Iterable[list[str]], number: int
) -> Iterator[tuple[int, Row]]:
    if twice := [name for name in (*keys, "split", "start", "end") if names.count(name) > 1]:
        raise PosvcError(f"{path} has two columns named '{twice[0]}'. Remove or rename one.")
    try:
        for cells in below:
            number += 1
            row: Row = dict(zip_longest(names, map(str.strip, cells)))
            if None in row and (row.pop(None) or "".join(cells[len(names) :]).strip()):
                row[None] = "".join(cells[len(names) :])
            if (row[keys[0]] or "").lower() == keys[0] and (row[keys[1]] or "").lower() == keys[1]:
                continue  # the header again
            if any(row.values()) and not (len(cells) == 1 and _FILLER.fullmatch(cells[0].strip())):
                yield number, row
    except csv.Error as error:
        raise PosvcError(
            f"{path}, row {number + 1}: the quotes do not pair up ({error}). Put the whole cell in "
            "double quotes, and write a quote inside it twice."
        ) from error


def read_lines(text: str) -> Iterator[tuple[str | None, int, str, Row]] | None:
    """An id, then a tab and a caption. After the names of MSVD and MSR-VTT, a space will do."""
    lines = [s if "\t" in s or not s.startswith(("#", "```")) else "" for s in text.split("\n")]
    first = next(filter(str.strip, lines), "\t")
    if _PUBLISHED_NAME.fullmatch(first.split(" ")[0]):
        rows: Iterable[list[str]] = (line.split(maxsplit=1) for line in lines)
    elif "\t" in first and first.rstrip().count("\t") <= 1:
        plain = (line.split("\t") for line in lines)
        rows = _tab_records(io.StringIO("\n".join(lines)), 2) if '"' in text else plain
    else:
        return None
    return (
        (" ".join(cells[1:]) if len(cells) > 1 else None, number, cells[0].strip(), {})
        for number, cells in enumerate(rows, 1)
        if "".join(cells).strip()
    )


def _tab_records(lines: io.StringIO, width: int) -> Iterator[list[str]]:
    """Spreadsheets quote a TSV's cells, but in a script's TSV a quotation mark is just text."""
    while line := lines.readline():
        literal = line.rstrip("\n").split("\t")
        if '"' not in line:
            yield literal
            continue
        start, after = lines.tell() - len(line), lines.tell()
        lines.seek(start)
        with suppress(csv.Error):
            cells = next(csv.reader(lines, delimiter="\t", skipinitialspace=True, strict=True))
            end = lines.tell()
            lines.seek(start)
            if not _swallows_rows(cells, lines.read(end - start), width):
                yield cells
                continue
        lines.seek(after)
        yield literal


def _swallows_rows(cells: list[str], text: str, width: int) -> bool:
    """Whether a quotation mark paired up with another by chance, across whole rows or cells."""
    rows = [line.rstrip().split("\t") for line in text.split("\n") if line.strip()]
    return any("\t" in cell for cell in cells) and all(
        1 < len(row) <= width and row[0].strip() for row in rows
    )
