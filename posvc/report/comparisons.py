"""Every experiment's scores, and the paired test of any two, by the tables' own bootstrap."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from posvc.metrics.scores import Scores, read_scores
from posvc.report.inputs import ReportJob, Run
from posvc.report.published import backbone_names
from posvc.report.ranking import rank
from posvc.report.stored import read_captions
from posvc.report.tables.layout import Cell, Line, Section, Table
from posvc.report.tables.scores import WORDING_NOTE, ScoreCells, score_notes
from posvc.settings.tables import MAIN_METRICS, METRICS, WORDING_METRICS

BASELINE_NOTE = (
    "The constant sentence is “{}”, said of every clip: the training caption that scored the best "
    "CIDEr on training clips. A model that is not clearly above it gains little from the video."
)
SEEDS_NOTE = "Over several seeds, a cell is their mean ± standard deviation."


class Comparisons:
    """Experiments stand in the order of their validation scores, and the baseline last."""

    def __init__(self, job: ReportJob) -> None:
        self._job, self._ranking = job, rank(job.validation)
        names = self._ranking.order(dict.fromkeys(run.experiment for run in job.runs))
        self.runs = {name: [run for run in job.runs if run.experiment == name] for name in names}
        if job.baseline:
            self.runs[job.baseline.experiment] = [job.baseline]
        self.scores: dict[str, list[Scores]] = {
            name: [read_scores(run.file("scores")) for run in runs]
            for name, runs in self.runs.items()
        }
        found = dict.fromkeys(m for seeds in self.scores.values() for m in seeds[0].further)
        self.wording = [metric for metric in WORDING_METRICS if metric in found]
        self.quality = [*MAIN_METRICS, *(m for m in found if m not in WORDING_METRICS)]
        self.metrics = list(dict.fromkeys([*self.quality, *self.wording, *METRICS]))
        self._cells = ScoreCells(self.scores, self.metrics)

    def cells(self, name: str) -> dict[str, Cell]:
        return dict(zip(self.metrics, self._cells.of(name), strict=True))

    def minus(self, name: str, other: str) -> Line:
        return self._cells.test(name, other, f"{name} minus {other}", self._job.dataset)

    def standings(self) -> list[Table]:
        """One table of how good the captions are, and one of how they are worded."""
        job, cells = self._job, {name: self.cells(name) for name in self.runs}
        notes = [self._ranking.reason] if len({run.experiment for run in job.runs}) > 1 else []
        if job.baseline:
            sentence = next(iter(read_captions(job.baseline).values())).text
            notes.append(BASELINE_NOTE.format(sentence))
        notes += [SEEDS_NOTE] if any(runs[1:] for runs in self.runs.values()) else []
        lines = [self._ranked(line) for line in self._lines(cells, self.quality)]
        tables = [self._table("quality", "Scores", self.quality, lines, notes + score_notes(lines))]
        if self.wording:
            lines = self._lines(cells, self.wording)
            tables.append(self._table("wording", "Wording", self.wording, lines, [WORDING_NOTE]))
        return tables

    def _lines(self, cells: Mapping[str, Mapping[str, Cell]], metrics: Sequence[str]) -> list[Line]:
        return [
            Line(
                label=name,
                source="measured",
                dataset=self._job.dataset,
                cells=tuple(cells[name][metric] for metric in metrics),
                experiment=name,
                backbones=self._backbones(runs[0]),
                clips=len(self._cells.clips(name)),
                seeds=len(runs),
                out_of=self.scores[name][0].out_of,
            )
            for name, runs in self.runs.items()
        ]

    def _backbones(self, run: Run) -> str:
        return "none" if run == self._job.baseline else backbone_names(run)

    def _ranked(self, line: Line) -> Line:
        shown_already = self._job.runs[0].split == "val"
        validation = None if shown_already else self._ranking.cider.get(line.experiment)
        return replace(line, validation=validation, best=line.experiment in self._ranking.best)

    def _table(
        self, name: str, title: str, metrics: list[str], lines: list[Line], notes: list[str]
    ) -> Table:
        heading = f"Measured on {self._job.dataset}, {self._job.runs[0].split} split"
        sections = (Section(heading, tuple(lines)),)
        # The dataset's notes head the page, and must go with a table that leaves it.
        remarks = self._job.notes
        return Table(name, title, tuple(metrics), sections, (*notes, *remarks), remarks=remarks)
