"""The rows of a CSV or TSV file, as spreadsheets and people save them."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from posvc.datasets.annotations import read_text
from posvc.errors import PosvcError

_DELIMITERS = ",;\t"
_MOST_TITLE_ROWS = 100
_LARGEST_CELL = 2**31 - 1  # csv's own limit would report a long caption as a fault of the file


class HeaderRow(NamedTuple):
    number: int
    delimiter: str
    names: list[str]  # in lower case


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    cells: dict[str, str]  # by lower-case column name
    surplus: str  # any text to the right of the last column


def read_rows(
    path: Path, required: Sequence[str], optional: Sequence[str], errors: str = "strict"
) -> Iterator[Row]:
    """The rows below the header, which is the first row that names the `required` columns."""
    lines = io.StringIO(read_text(path, errors))
    header = find_header(lines, lambda names: set(required) <= set(names))
    if header is None:
        raise PosvcError(
            f"{path} has no header with the columns {' and '.join(required)}. Add one, with "
            "commas, semicolons or tabs between the names."
        )
    return rows_below(path, lines, header, required, optional)


def find_header(lines: io.StringIO, is_header: Callable[[list[str]], bool]) -> HeaderRow | None:
    """The first row whose names pass, by any delimiter. `lines` is left just below it."""
    csv.field_size_limit(_LARGEST_CELL)
    for delimiter in _DELIMITERS:
        lines.seek(0)
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            for number, cells in enumerate(islice(rows, _MOST_TITLE_ROWS + 1), 1):
                names = [cell.strip().lower() for cell in cells]
                if is_header(names):
                    while not names[-1]:
                        names.pop()
                    return HeaderRow(number, delimiter, names)
    return None


def rows_below(
    path: Path,
    lines: io.StringIO,
    header: HeaderRow,
    required: Sequence[str],
    optional: Sequence[str],
) -> Iterator[Row]:
    number, delimiter, names = header
    columns = {name: names.index(name) for name in (*required, *optional) if name in names}
    for name in columns:
        if names.count(name) > 1:
            raise PosvcError(f"{path} has two columns named '{name}'. Remove or rename one.")
    width, first = len(names), required[0]
    if delimiter == "\t":
        records = tab_records(lines, width)
    else:
        records = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in records:
            number += 1
            cells = [cell.strip() for cell in cells] + [""] * (width - len(cells))
            named = {name: cells[column] for name, column in columns.items()}
            repeats_header = named[first].lower() == first and all(
                named[name].lower() == name for name in required
            )
            if any(cells) and not repeats_header:
                yield Row(number, named, "".join(cells[width:]))
    except csv.Error as error:
        raise PosvcError(
            f"{path}, row {number + 1}: the quotes do not pair up ({error}). Put the whole cell in "
            "double quotes, and write a quote inside it twice."
        ) from error


def tab_records(lines: io.StringIO, width: int) -> Iterator[list[str]]:
    """Spreadsheets quote a TSV's cells, but in a script's TSV a quotation mark is just text."""
    csv.field_size_limit(_LARGEST_CELL)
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
