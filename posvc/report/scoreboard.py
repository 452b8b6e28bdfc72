"""scores.csv and predictions.csv, and the CSV in which text stays text in Excel."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from posvc.errors import printable
from posvc.files import write_text
from posvc.metrics.scores import Scores, read_scores
from posvc.report.inputs import Run
from posvc.report.stored import read_captions
from posvc.settings.tables import METRICS, scale_of

FORMULA_STARTS = ("=", "+", "-", "@")
# Excel reads a file without this mark in the system's code page, and garbles accents.
BYTE_ORDER_MARK = "\ufeff"

Value = str | float | None


def write_scoreboard(runs: Sequence[Run], output: Path) -> None:
    write_csv(output, score_rows(runs))


def score_rows(runs: Sequence[Run]) -> list[list[Value]]:
    """A header, then a row for each run."""
    scores = [read_scores(run.file("scores")) for run in runs]
    metrics = _metrics(scores)
    rows: list[list[Value]] = [["experiment", "seed", "split", *metrics, "clips", "out_of"]]
    for run, found in zip(runs, scores, strict=True):
        figures = [_shown(name, found.corpus.get(name)) for name in metrics]
        rows.append([run.experiment, run.seed, run.split, *figures, len(found.clips), found.out_of])
    return rows


def write_predictions(runs: Sequence[Run], output: Path) -> None:
    write_csv(output, _prediction_rows(runs))


def _prediction_rows(runs: Sequence[Run]) -> Iterator[list[Value]]:
    scores = [read_scores(run.file("scores")) for run in runs]
    metrics = _metrics(scores)
    yield ["clip", "split", "experiment", "seed", "caption", *metrics]
    for run, found in zip(runs, scores, strict=True):
        captions, values = read_captions(run), found.per_clip
        for row, clip in enumerate(found.clips):
            figures = [_shown(m, values[m][row] if m in values else None) for m in metrics]
            yield [clip, run.split, run.experiment, run.seed, captions[clip].text, *figures]


def _metrics(scores: Sequence[Scores]) -> list[str]:
    return list(dict.fromkeys([*METRICS, *(name for each in scores for name in each.further)]))


def _shown(metric: str, value: float | None) -> float | None:
    return None if value is None else round(scale_of(metric) * float(value), 2)


def write_csv(path: Path, rows: Iterable[Sequence[Value]]) -> None:
    write_text(path, csv_text(rows))


def csv_text(rows: Iterable[Sequence[Value]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    text = buffer.getvalue()
    return text if text.isascii() else BYTE_ORDER_MARK + text


def _inert(value: Value) -> Value:
    if not isinstance(value, str):
        return value
    text = printable(" ".join(value.split()))
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text
