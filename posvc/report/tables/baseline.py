"""The report's table of how far each experiment stands above the constant sentence."""

from collections.abc import Sequence

from posvc.metrics.scores import Scores, read_scores
from posvc.report.inputs import Run
from posvc.report.stored import read_captions
from posvc.report.tables.layout import Line, Section, Table
from posvc.report.tables.scores import ScoreCells, score_notes
from posvc.settings.tables import MAIN_METRICS

CHOICE_NOTE = (
    "The sentence is the training caption that scored the best CIDEr on training clips. A model "
    "that is not clearly above it gains little from seeing the video."
)


def baseline_table(dataset: str, baseline: Run, runs: Sequence[Run]) -> Table:
    seeds: dict[str, list[Scores]] = {}
    for run in (baseline, *runs):
        seeds.setdefault(run.experiment, []).append(read_scores(run.file("scores")))
    cells, (base, *names) = ScoreCells(seeds, MAIN_METRICS), seeds
    sentence, clips = next(iter(read_captions(baseline).values())).text, len(cells.clips(base))
    floor = Line(
        f"“{sentence}”", "measured", dataset, cells.of(base), backbones="none", clips=clips
    )
    tests = [cells.test(name, base, f"{name} minus the sentence", dataset) for name in names]
    sections = (
        Section(f"Said of every clip of the {baseline.split} split", (floor,)),
        Section("Paired tests", tuple(tests)),
    )
    notes = CHOICE_NOTE, *score_notes([floor, *tests])
    return Table("", "A constant sentence", MAIN_METRICS, sections, notes)
