"""A table of caption scores, with intervals and a paired test for each step."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from posvc.metrics.scores import Scores, read_scores
from posvc.report.inputs import Entry, TableJob
from posvc.report.tables.bootstrap import DRAWS, estimate, shared_clips
from posvc.report.tables.layout import Cell, Line, Table
from posvc.report.tables.sections import assemble, measured_line

INTERVAL_NOTE = (
    f"Scores are pycocoevalcap's, x 100. Brackets hold 95% intervals from {DRAWS:,} bootstrap "
    "draws of the clips."
)
TEST_NOTE = (
    "A paired test scores both rows on the same draws; p is two-sided and not corrected for the "
    "number of tests. It covers the choice of clips, not the luck of a seed."
)


def score_table(job: TableJob) -> Table:
    seeds = {
        entry.experiment: [read_scores(run.file("scores")) for run in entry.runs]
        for entry in job.entries
    }
    measured = [_scored_line(job, entry, seeds[entry.experiment]) for entry in job.entries]
    steps = [(name, job.settings.rows[name].against) for name in seeds]
    tests = [_test_line(job, name, base, seeds) for name, base in steps if base and base in seeds]
    notes = [INTERVAL_NOTE, *([TEST_NOTE] if tests else [])]
    return assemble(job, job.settings.published_columns, measured, notes, tests)


def _scored_line(job: TableJob, entry: Entry, seeds: Sequence[Scores]) -> Line:
    clips = shared_clips(seeds)
    estimates = estimate(seeds, clips)
    cells = []
    for metric in job.settings.published_columns:
        low, high = estimates[metric].interval
        cell = Cell.over_seeds([100 * scores.corpus[metric] for scores in seeds])
        cells.append(replace(cell, low=low, high=high))
    return measured_line(job, entry, cells, len(clips))


def _test_line(job: TableJob, name: str, base: str, seeds: Mapping[str, Sequence[Scores]]) -> Line:
    # A video that one backbone had to skip may still have been scored with another.
    clips = shared_clips([*seeds[name], *seeds[base]])
    after, before = estimate(seeds[name], clips), estimate(seeds[base], clips)
    gains = [after[metric] - before[metric] for metric in job.settings.published_columns]
    cells = tuple(Cell(g.value, None, *g.interval, p=g.p_value, signed=True) for g in gains)
    label = f"{job.settings.rows[name].label} minus {job.settings.rows[base].label}"
    return Line(label, "paired test", job.dataset, cells, name, clips=len(clips))
