"""scores.csv: one line for each experiment, seed and split."""

from collections.abc import Sequence
from pathlib import Path

from posvc.metrics.scores import METRICS, read_scores
from posvc.report.inputs import Run
from posvc.report.spreadsheet import Value, write_csv


def write_scoreboard(runs: Sequence[Run], output: Path) -> None:
    rows: list[list[Value]] = [["experiment", "seed", "split", *METRICS]]
    for run in runs:
        scores = read_scores(run.file("scores")).corpus
        figures = [round(100 * scores[metric], 2) for metric in METRICS]
        rows.append([run.experiment, run.seed, run.split, *figures])
    write_csv(output, rows)
