"""The table of how well models obey: request by request, and strict decoding last."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import get_args

from posvc.inference.control_results import ControlResults, ControlRow, RowKind, read_control
from posvc.report.inputs import Entry, TableJob
from posvc.report.tables.layout import Cell, Line, Section, Table
from posvc.report.tables.sections import assemble, measured_line

COLUMNS = {
    "Exact match": "exact",
    "Edit distance": "distance",
    "CIDEr": "cider",
    "CIDEr, shuffled": "shuffled_cider",
    "Diversity": "diversity",
    "Edit in place": "placed",
    "Words kept": "kept",
}
COLUMNS_NOTE = (
    "Exact match is the per cent of captions with the requested tags, and edit distance is counted "
    "in tags. CIDEr (x 100) is counted on the model's own tokens; shuffled, it scores each caption "
    "against other clips' references. Diversity is the per cent of distinct captions: among a "
    "clip's commonest templates, or else among the clips."
)
NOTES: dict[RowKind, str] = {
    "unasked": "With no request, each model captions as it always does. To compare at equal "
    "search, each also writes freely in 1 search, and keeps the likeliest of that caption and "
    "one under each of the commonest templates.",
    "reference": "A held-out reference gives its tags as the template. The caption, the unasked "
    "one and that reference are scored against the clip's other references, less its copies.",
    "edit": "Edit in place is the per cent of captions with the edit's tags at the edited "
    "positions. Words kept is the per cent of the unasked caption's nouns, main verbs and "
    "adjectives that those captions still have, in any inflection.",
}
STRICT_HEADING = "With --strict, under which the tags match almost by construction"


def control_table(job: TableJob) -> Table:
    seeds = [[read_control(run.file("control")) for run in entry.runs] for entry in job.entries]
    models = list(zip(job.entries, seeds, strict=True))
    free = [*(_unasked_line(job, *model) for model in models), *_lines(job, models, strict=False)]
    strict = _lines(job, models, strict=True)

    rows = [row for results in seeds for row in results[0].rows]
    templates = dict.fromkeys(row.request for row in rows if row.kind == "template")
    notes = [f"Each caption is tagged afresh by {seeds[0][0].judge}.", COLUMNS_NOTE]
    notes += [note for kind, note in NOTES.items() if any(row.kind == kind for row in rows)]
    notes += [f"The commonest training templates: {'; '.join(templates)}."] if templates else []
    table = assemble(job, list(COLUMNS), [n for n in (*strict, *free) if n.experiment], notes)
    sections = Section(table.sections[0].heading, (*free,)), Section(STRICT_HEADING, (*strict,))
    return replace(table, sections=tuple(section for section in sections if section.lines))


def _unasked_line(job: TableJob, entry: Entry, seeds: Sequence[ControlResults]) -> Line:
    cider = Cell.over_seeds([100 * seed.unasked_cider for seed in seeds])
    cells = [cider if field == "cider" else Cell(None) for field in COLUMNS.values()]
    line = measured_line(job, entry, cells, seeds[0].clips)
    return replace(line, label=f"{line.label}: no request")


def _lines(
    job: TableJob, models: Sequence[tuple[Entry, Sequence[ControlResults]]], strict: bool
) -> list[Line]:
    """The models' lines for one request stand together, and a line that they share comes once."""
    requests: dict[tuple[RowKind, str], dict[Line, None]] = {}
    for entry, seeds in models:
        for rows in _by_request(seeds, strict):
            line = _line(job, entry, rows, rows[0].clips or seeds[0].clips)
            requests.setdefault((rows[0].kind, rows[0].request), {})[line] = None
    ordered = sorted(requests, key=lambda request: get_args(RowKind).index(request[0]))
    return [line for request in ordered for line in requests[request]]


def _by_request(seeds: Sequence[ControlResults], strict: bool) -> Iterator[list[ControlRow]]:
    """A seed lacks a request that it could not put to every clip."""
    requests: dict[str, list[ControlRow]] = {}
    for row in (row for seed in seeds for row in seed.rows):
        if row.kind != "template" and row.strict == strict:
            requests.setdefault(row.request, []).append(row)
    return iter(requests.values())


def _line(job: TableJob, entry: Entry, rows: Sequence[ControlRow], clips: int) -> Line:
    first = rows[0]
    if first.kind == "left out":  # No model wrote it.
        return Line(
            first.request.capitalize(), "measured", job.dataset, _cells([first]), clips=clips
        )
    line = measured_line(job, entry, _cells(rows), clips)
    label = f"{line.label}: {first.request}{', strict' if first.strict else ''}"
    return replace(line, label=label, seeds=len(rows))


def _cells(seeds: Sequence[ControlRow]) -> tuple[Cell, ...]:
    cells = []
    for field in COLUMNS.values():
        scale, digits = (1, 2) if field == "distance" else (100, 1)
        values = [scale * value for row in seeds if (value := getattr(row, field)) is not None]
        cells.append(Cell.over_seeds(values, digits) if values else Cell(None))
    return tuple(cells)
