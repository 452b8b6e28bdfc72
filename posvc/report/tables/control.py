"""How well each model obeys a request for syntax, and what obeying costs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from posvc.inference.control_results import ControlResults, ControlRow, read_control
from posvc.report.inputs import Entry, TableJob
from posvc.report.tables.layout import Cell, Line, Table
from posvc.report.tables.sections import assemble, measured_line

COLUMNS = ("Exact match", "Edit distance", "CIDEr", "CIDEr, shuffled", "Diversity")
MEASURES_NOTE = (
    "Exact match is the per cent of captions with the requested tags, and edit distance is counted "
    "in tags. CIDEr (x 100) is counted on the model's own tokens; shuffled, it scores each caption "
    "against other clips' references. Diversity is the per cent of distinct captions: among a "
    "clip's templates, or among the clips for an edit."
)


def control_table(job: TableJob) -> Table:
    seeds = [[read_control(run.file("control")) for run in entry.runs] for entry in job.entries]
    lines = [
        line
        for entry, results in zip(job.entries, seeds, strict=True)
        for line in _lines(job, entry, results)
    ]
    first = seeds[0][0]
    templates = [row.request for row in first.rows if row.kind == "template" and not row.strict]
    notes = [
        f"Each caption is tagged afresh by {first.judge}.",
        MEASURES_NOTE,
        f"The commonest training templates: {'; '.join(templates)}.",
    ]
    return assemble(job, COLUMNS, lines, notes)


def _lines(job: TableJob, entry: Entry, seeds: Sequence[ControlResults]) -> Iterator[Line]:
    blank, unasked = Cell(None), Cell.over_seeds([100 * seed.unasked_cider for seed in seeds])
    line = measured_line(job, entry, (blank, blank, unasked, blank, blank), seeds[0].clips)
    yield replace(line, label=f"{line.label}: no request")
    # A seed lacks a request that it could not put to every clip.
    requests: dict[str, list[ControlRow]] = {}
    for row in (row for seed in seeds for row in seed.rows if row.kind != "template"):
        requests.setdefault(row.request + (", strict" if row.strict else ""), []).append(row)
    for request, rows in requests.items():
        yield replace(line, label=f"{line.label}: {request}", cells=_cells(rows), seeds=len(rows))


def _cells(seeds: Sequence[ControlRow]) -> tuple[Cell, ...]:
    return (
        Cell.over_seeds([100 * row.exact for row in seeds]),
        Cell.over_seeds([row.distance for row in seeds], digits=2),
        Cell.over_seeds([100 * row.cider for row in seeds]),
        Cell.over_seeds([100 * row.shuffled_cider for row in seeds]),
        Cell.over_seeds([100 * row.diversity for row in seeds]),
    )
