"""The rows of a CSV or TSV file, as spreadsheets and people save them."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from posvc.datasets.annotations import read_text
from posvc.errors import PosvcError

_DELIMITERS = ",;\t"
_MOST_TITLE_ROWS = 100


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    cells: dict[str, str]  # by lower-case column name
    surplus: bool  # whether it has text to the right of the last column


def read_rows(
    path: Path, required: Sequence[str], optional: Sequence[str], errors: str = "strict"
) -> Iterator[Row]:
    """The rows below the header, which is the first row that names the `required` columns."""
    lines = io.StringIO(read_text(path, errors))
    number, delimiter, header = _find_header(path, lines, required)
    columns = {name: header.index(name) for name in (*required, *optional) if name in header}
    for name in columns:
        if header.count(name) > 1:
            raise PosvcError(f"{path} has two columns named '{name}'. Remove or rename one.")
    try:
        for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            number += 1
            cells = [cell.strip() for cell in cells] + [""] * (len(header) - len(cells))
            named = {name: cells[column] for name, column in columns.items()}
            repeats_header = all(named[name].lower() == name for name in required)
            if any(cells) and not repeats_header:
                yield Row(number, named, any(cells[len(header) :]))
    except csv.Error as error:
        raise PosvcError(
            f"{path}, row {number + 1}: the quotes do not pair up ({error}). Put the whole cell in "
            "double quotes, and write a quote inside it twice."
        ) from error


def _find_header(
    path: Path, lines: io.StringIO, required: Sequence[str]
) -> tuple[int, str, list[str]]:
    """Its row number, delimiter and column names. `lines` is left just below it."""
    for delimiter in _DELIMITERS:
        lines.seek(0)
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):  # a wrong delimiter can make one huge cell of the file
            for number, cells in enumerate(islice(rows, _MOST_TITLE_ROWS + 1), 1):
                names = [cell.strip().lower() for cell in cells]
                if set(required) <= set(names):
                    while not names[-1]:
                        names.pop()
                    return number, delimiter, names
    raise PosvcError(
        f"{path} has no header with the columns {' and '.join(required)}. Add one, with commas, "
        "semicolons or tabs between the names."
    )
