"""A table of scores: each row with its intervals, the paired tests, and the best by validation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from posvc.errors import PosvcError
from posvc.metrics.scores import Scores, read_scores
from posvc.report.inputs import Run, TableJob
from posvc.report.ranking import Ranking, rank
from posvc.report.tables.bootstrap import DRAWS, FEWEST_CLIPS, Estimate, estimate, shared_clips
from posvc.report.tables.layout import Cell, Line, Table
from posvc.report.tables.sections import assemble, measured_line
from posvc.settings.tables import NOVEL, WORDING_METRICS, scale_of

SCORE_NOTE = "Scores are x 100, and the standard metrics are pycocoevalcap's."
WORDING_NOTE = (
    "Distinct captions, and novel ones (not in training), are per cent of the clips. Words used "
    "and length are counts of words. A noun is unsupported if none of the clip's references has it."
)
INTERVAL_NOTE = (
    f"Brackets hold 95% intervals from {DRAWS:,} bootstrap draws of the clips. An interval over "
    "clips does not cover the spread between seeds."
)
TEST_NOTE = (
    "A paired test scores both rows on the same draws; p is two-sided and not corrected for the "
    "number of tests. It covers the choice of clips, not the luck of a seed."
)
FEW_CLIPS_NOTE = f"Lines with fewer than {FEWEST_CLIPS} clips get no interval and no p-value."


class ScoreCells:
    """The cells of rows and of the gaps between them. `seeds` has each row's scores."""

    def __init__(self, seeds: Mapping[str, Sequence[Scores]], metrics: Sequence[str]) -> None:
        self._seeds, self._metrics = seeds, metrics
        self._estimates: dict[tuple[str, ...], dict[str, Estimate]] = {}

    def clips(self, *rows: str) -> list[str]:
        # A video that one backbone had to skip may still have been scored with another.
        return shared_clips([scores for row in rows for scores in self._seeds[row]])

    def of(self, row: str) -> tuple[Cell, ...]:
        seeds, clips, cells = self._seeds[row], self.clips(row), []
        for metric in self._metrics:
            values = [scale_of(metric) * s.corpus[metric] for s in seeds if metric in s.corpus]
            cell = Cell.over_seeds(values) if values else Cell(None)
            if values and len(clips) >= FEWEST_CLIPS:
                low, high = self._estimate(row, clips)[metric].interval
                cell = replace(cell, low=low, high=high)
            cells.append(cell)
        return tuple(cells)

    def test(self, row: str, base: str, label: str, dataset: str) -> Line:
        clips = self.clips(row, base)
        gap = self._gap(row, base, clips)
        return Line(label, "paired test", dataset, gap, row, clips=len(clips), against=base)

    def _gap(self, row: str, base: str, clips: Sequence[str]) -> tuple[Cell, ...]:
        if not clips:
            return (Cell(None),) * len(self._metrics)
        after, before = self._estimate(row, clips), self._estimate(base, clips)

        def cell(metric: str) -> Cell:
            if metric not in after or metric not in before:
                return Cell(None)
            gain = after[metric] - before[metric]
            if len(clips) < FEWEST_CLIPS:
                return Cell(gain.value, signed=True)
            return Cell(gain.value, None, *gain.interval, p=gain.p_value, signed=True)

        return tuple(map(cell, self._metrics))

    def _estimate(self, row: str, clips: Sequence[str]) -> dict[str, Estimate]:
        if (key := (row, *clips)) not in self._estimates:
            self._estimates[key] = estimate(self._seeds[row], clips)
        return self._estimates[key]


def score_table(job: TableJob) -> Table:
    seeds = {entry.experiment: [_scores(job, run) for run in entry.runs] for entry in job.entries}
    cells, ranking = ScoreCells(seeds, job.settings.columns), rank(job.validation)
    shown_already = job.entries[0].runs[0].split == "val" and "CIDEr" in job.settings.columns
    measured = [
        replace(
            measured_line(job, entry, cells.of(name), len(cells.clips(name))),
            validation=None if shown_already else ranking.cider.get(name),
            best=name in ranking.best,
            out_of=seeds[name][0].out_of,
        )
        for name, entry in zip(seeds, job.entries, strict=True)
    ]
    rows = job.settings.rows
    leader = (ranking.leaders or list(seeds))[0] if job.settings.against_best else None
    tests = [
        cells.test(name, base, f"{rows[name].label} minus {rows[base].label}", job.dataset)
        for name in seeds
        if (base := rows[name].against or leader) and base in seeds and base != name
    ]
    notes = [*_best_notes(job, ranking), *score_notes([*measured, *tests])]
    notes += [WORDING_NOTE] if set(job.settings.columns) & set(WORDING_METRICS) else []
    return assemble(job, job.settings.columns, measured, notes, tests)


def score_notes(lines: Sequence[Line]) -> list[str]:
    cells = [cell for line in lines for cell in line.cells if cell.value is not None]
    applies = {
        SCORE_NOTE: True,
        INTERVAL_NOTE: any(cell.low is not None for cell in cells),
        TEST_NOTE: any(cell.p is not None for cell in cells),
        FEW_CLIPS_NOTE: any(cell.low is None for cell in cells),
    }
    return list(filter(applies.get, applies))


def _scores(job: TableJob, run: Run) -> Scores:
    scores = read_scores(run.file("scores"))
    # No caption is novel or not on a dataset that has no training split.
    if missing := [name for name in job.settings.columns if name not in (*scores.corpus, NOVEL)]:
        raise PosvcError(
            f"Table {job.name} needs {', '.join(missing)}, which {run.scores} lacks. "
            "Delete that file and run again, so that it is scored afresh."
        )
    return scores


def _best_notes(job: TableJob, ranking: Ranking) -> Iterator[str]:
    if len(job.entries) == 1:
        return
    note = ranking.reason
    if ranking.best and job.entries[0].runs[0].split == "val":
        note += " The table shows those same clips, so it overstates that row's lead."
    unranked = [entry.experiment for entry in job.entries if entry.experiment not in ranking.cider]
    if unranked and ranking.leaders:
        labels = ", ".join(job.settings.rows[name].label for name in unranked)
        note += f" With no validation score, these could not be chosen: {labels}."
    yield note
