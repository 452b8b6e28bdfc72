"""What every kind of table shares: our lines, the papers' figures, and notes on what ran."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from posvc.datasets.corpus import read_corpus
from posvc.models.folder.history import read_history
from posvc.report.inputs import Entry, TableJob
from posvc.report.published import BENCHMARKS, backbone_names, differences
from posvc.report.stored import read_streams
from posvc.report.tables.layout import METRIC_NAMES, MISPRINT_MARK, Cell, Line, Section, Table
from posvc.report.tables.verdict import VERDICT_NOTE, judge
from posvc.settings.tables import Figures

PUBLISHED_NOTE = (
    "Published lines are quoted, x 100, and were not measured here. A difference (measured minus "
    "published) is shown only for a row that ran as the packaged preset 'paper' has it."
)
MISPRINT_NOTE = f"{MISPRINT_MARK} As printed in the paper, where it looks like a misprint."


def measured_line(job: TableJob, entry: Entry, cells: Iterable[Cell], clips: int) -> Line:
    return Line(
        label=job.settings.rows[entry.experiment].label,
        source="measured",
        dataset=job.dataset,
        cells=tuple(cells),
        experiment=entry.experiment,
        backbones=backbone_names(entry.runs[0]),
        clips=clips,
        seeds=len(entry.runs),
    )


def assemble(
    job: TableJob,
    columns: Sequence[str],
    measured: Sequence[Line],
    notes: Sequence[str],
    tests: Sequence[Line] = (),
) -> Table:
    split = job.entries[0].runs[0].split
    size = measured[0].out_of or sum(clip.split == split for clip in read_corpus(job.corpus))
    clips = {line.experiment: line.clips or 0 for line in measured}
    changes = {
        entry.experiment: differences(job, entry.runs[0], clips[entry.experiment])
        for entry in job.entries
    }
    dataset = job.quoted_dataset
    title = BENCHMARKS[dataset].title if dataset in BENCHMARKS else dataset
    ours = [
        found
        for line in measured
        for found in _with_published(job, line, dataset, changes[line.experiment])
    ]
    heading = f"Measured on {job.dataset}, {split} split of {size:,} clips"
    if len(ours) > len(measured):
        heading += f"; published on the paper's split of {title}"
    sections = [
        Section(heading, tuple(ours)),
        Section("Paired tests", tuple(tests)),
        Section(f"Other methods, published on {title}", _competitors(job, dataset)),
    ]
    all_notes = [
        *job.notes,
        *_set_up_notes(job, changes, [line.experiment for line in ours if line.verdict]),
        *_verdict_notes(ours, changes),
        _seeds_note(measured),
        *notes,
        *_published_notes([line for section in sections for line in section.lines]),
        *_provenance_notes(job),
    ]
    kept = tuple(section for section in sections if section.lines)
    return Table(
        job.name, job.settings.title, tuple(columns), kept, tuple(all_notes), None, job.notes
    )


def _with_published(
    job: TableJob, line: Line, dataset: str, changes: Sequence[str]
) -> Iterator[Line]:
    row = job.settings.rows[line.experiment]
    figures = (row.published or {}).get(dataset)
    if figures is None:
        yield line
        return
    quoted = _quoted(job, figures, (row.misprint or {}).get(dataset))
    names = [METRIC_NAMES.get(column, column) for column in job.settings.columns]
    yield replace(line, verdict=judge(line, quoted, names, changes))
    yield Line(row.label, "published", dataset, quoted, line.experiment)
    if not changes:
        cells = tuple(map(_difference, line.cells, quoted))
        yield Line(line.label, "difference", line.dataset, cells, line.experiment)


def _difference(ours: Cell, theirs: Cell) -> Cell:
    if ours.value is None or theirs.value is None or theirs.misprint:
        return Cell(None)
    return Cell(ours.value - theirs.value, signed=True)


def _competitors(job: TableJob, dataset: str) -> tuple[Line, ...]:
    methods = (job.settings.competitors or {}).get(dataset, {})
    return tuple(
        Line(label, "published", dataset, _quoted(job, figures))
        for label, figures in methods.items()
    )


def _quoted(job: TableJob, figures: Figures, misprint: str | None = None) -> tuple[Cell, ...]:
    known = dict(zip(job.settings.published_columns, figures, strict=True))
    return tuple(Cell(known.get(name), misprint=name == misprint) for name in job.settings.columns)


def _set_up_notes(
    job: TableJob, changes: Mapping[str, Sequence[str]], judged: Sequence[str]
) -> Iterator[str]:
    """Each change is said once, with the rows that share it."""

    def named(rows: Sequence[str]) -> str:
        if len(rows) == len(changes) > 1:
            return "every row"
        return ", ".join(job.settings.rows[row].label for row in rows)

    by_rows = defaultdict(list)
    for phrase in dict.fromkeys(phrase for found in changes.values() for phrase in found):
        by_rows[tuple(row for row in changes if phrase in changes[row])].append(phrase)
    for rows in sorted(by_rows, key=len, reverse=True):
        so = " and so not comparable," if set(rows) & set(judged) else ""
        yield f"Unlike the paper,{so} in {named(rows)}: {'; '.join(by_rows[rows])}."
    if same := [row for row in changes if not changes[row]]:
        yield f"The paper's set-up, as the packaged preset 'paper' has it, ran in {named(same)}."


def _verdict_notes(lines: Sequence[Line], changes: Mapping[str, Sequence[str]]) -> list[str]:
    """The set-up notes give the reasons of the rows that have changes."""
    notes = [
        f"{line.label}, {line.verdict.outcome}: {line.verdict.reason}."
        for line in lines
        if line.verdict and not changes[line.experiment]
    ]
    return notes and [*notes, VERDICT_NOTE]


def _seeds_note(measured: Sequence[Line]) -> str:
    counts = sorted({line.seeds or 0 for line in measured})
    if counts == [1]:
        return "Each measured line rests on 1 seed, so the spread between seeds is unknown."
    span = f"{counts[0]} to {counts[-1]}" if counts[1:] else counts[0]
    return f"Measured lines rest on {span} seeds; a cell is their mean ± standard deviation."


def _published_notes(lines: Sequence[Line]) -> Iterator[str]:
    if any(line.source == "published" for line in lines):
        yield PUBLISHED_NOTE
    if any(cell.misprint for line in lines for cell in line.cells):
        yield MISPRINT_NOTE


def _provenance_notes(job: TableJob) -> Iterator[str]:
    steps = []
    for entry in job.entries:
        stages = [stage for model in entry.runs[0].trained[:1] for stage in read_history(model)]
        if counts := ", ".join(f"{s['stage']} {s['points'][-1]['step']:,}" for s in stages):
            steps.append(f"{job.settings.rows[entry.experiment].label}: {counts}")
    if steps:
        tagger = job.text.tagger.type
        yield f"Training steps of the first seed. {'; '.join(steps)}. Tagger: {tagger}."
    streams = [stream for entry in job.entries for stream in read_streams(entry.runs[0])]
    if named := {f"{each.name}: {each.weights}": None for each in streams if each.weights}:
        yield f"Weights. {'; '.join(named)}."
