"""A table of scores: each row with its intervals, the paired tests, and the best by validation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from posvc.errors import PosvcError
from posvc.metrics.scores import Scores, read_scores
from posvc.report.inputs import Run, TableJob
from posvc.report.ranking import Ranking, rank
from posvc.report.tables.bootstrap import DRAWS, FEWEST_CLIPS, Estimate, estimate, shared_clips
from posvc.report.tables.layout import BEST_MARK, Cell, Line, Table
from posvc.report.tables.sections import assemble, measured_line

SCORE_NOTE = "Scores are x 100, and the standard metrics are pycocoevalcap's."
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
        clips, cells = self.clips(row), []
        for metric in self._metrics:
            cell = Cell.over_seeds([100 * scores.corpus[metric] for scores in self._seeds[row]])
            if len(clips) >= FEWEST_CLIPS:
                low, high = self._estimate(row, clips)[metric].interval
                cell = replace(cell, low=low, high=high)
            cells.append(cell)
        return tuple(cells)

    def test(self, row: str, base: str, label: str, dataset: str) -> Line:
        clips = self.clips(row, base)
        return Line(
            label, "paired test", dataset, self._gap(row, base, clips), row, clips=len(clips)
        )

    def _gap(self, row: str, base: str, clips: Sequence[str]) -> tuple[Cell, ...]:
        if not clips:
            return (Cell(None),) * len(self._metrics)
        after, before = self._estimate(row, clips), self._estimate(base, clips)
        gains = [after[metric] - before[metric] for metric in self._metrics]
        if len(clips) < FEWEST_CLIPS:
            return tuple(Cell(gain.value, signed=True) for gain in gains)
        return tuple(Cell(g.value, None, *g.interval, p=g.p_value, signed=True) for g in gains)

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
        )
        for name, entry in zip(seeds, job.entries, strict=True)
    ]
    rows = job.settings.rows
    leader = (ranking.best or list(seeds))[0] if job.settings.against_best else None
    tests = [
        cells.test(name, base, f"{rows[name].label} minus {rows[base].label}", job.dataset)
        for name in seeds
        if (base := rows[name].against or leader) and base in seeds and base != name
    ]
    notes = [*_best_notes(job, ranking), *score_notes([*measured, *tests])]
    return assemble(job, job.settings.columns, measured, notes, tests)


def score_notes(lines: Sequence[Line]) -> list[str]:
    cells = [line.cells[0] for line in lines]
    applies = {
        SCORE_NOTE: True,
        INTERVAL_NOTE: any(cell.low is not None for cell in cells),
        TEST_NOTE: any(cell.p is not None for cell in cells),
        FEW_CLIPS_NOTE: any(cell.low is None for cell in cells),
    }
    return list(filter(applies.get, applies))


def _scores(job: TableJob, run: Run) -> Scores:
    scores = read_scores(run.file("scores"))
    if missing := [metric for metric in job.settings.columns if metric not in scores.corpus]:
        raise PosvcError(
            f"Table {job.name} needs {', '.join(missing)}, which {run.scores} lacks. "
            "Delete that file and run again, so that it is scored afresh."
        )
    return scores


def _best_notes(job: TableJob, ranking: Ranking) -> Iterator[str]:
    if len(job.entries) == 1:
        return
    if not ranking.best:
        yield (
            "No row is marked as the best: only validation may choose one, and fewer than two "
            "rows were scored on the same validation clips."
        )
        return
    note = f"{BEST_MARK} The best by CIDEr on {ranking.clips:,} validation clips."
    if job.entries[0].runs[0].split == "val":
        note += " The table shows those same clips, so it overstates that row's lead."
    else:
        note += " Test scores had no say."
    unranked = [entry.experiment for entry in job.entries if entry.experiment not in ranking.cider]
    if unranked:
        labels = ", ".join(job.settings.rows[name].label for name in unranked)
        note += f" With no validation score, these could not be chosen: {labels}."
    yield note
