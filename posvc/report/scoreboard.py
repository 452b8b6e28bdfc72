"""scores.csv, and the CSV that it and the tables are written in: text stays text in Excel."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from posvc.files import write_text
from posvc.metrics.scores import read_scores
from posvc.report.inputs import Run
from posvc.settings.tables import METRICS

FORMULA_STARTS = ("=", "+", "-", "@")
# Excel reads a file without this mark in the system's code page, and garbles accents.
BYTE_ORDER_MARK = "\ufeff"

Value = str | float | None


def write_scoreboard(runs: Sequence[Run], output: Path) -> None:
    write_csv(output, score_rows(runs))


def score_rows(runs: Sequence[Run]) -> list[list[Value]]:
    """A header, then a row for each run. Custom metrics follow the standard ones."""
    scores = [read_scores(run.file("scores")).corpus for run in runs]
    metrics = list(dict.fromkeys([*METRICS, *(name for each in scores for name in each)]))
    rows: list[list[Value]] = [["experiment", "seed", "split", *metrics]]
    for run, found in zip(runs, scores, strict=True):
        figures = [round(100 * found[name], 2) if name in found else None for name in metrics]
        rows.append([run.experiment, run.seed, run.split, *figures])
    return rows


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
