"""What every kind of table shares: our lines, and the papers' figures beside or below them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from posvc.datasets.corpus import read_corpus
from posvc.report.inputs import Entry, TableJob
from posvc.report.stored import backbone_names, read_backbones
from posvc.report.tables.layout import MISPRINT_MARK, Cell, Line, Section, Table
from posvc.settings.tables import Figures

DATASET_NAMES = {"msvd": "MSVD", "msrvtt": "MSR-VTT", "activitynet": "ActivityNet Captions"}
SEEDS_NOTE = "With several seeds, a cell is their mean ± standard deviation."
PUBLISHED_NOTE = "Published lines are quoted from the paper, x 100, and were not measured here."
DIFFERENCE_NOTE = (
    "A difference (measured minus published) is shown only where dataset, split and backbones "
    "are the paper's. Labels follow the paper; the backbones that ran are those listed."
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
    size = sum(clip.split == split for clip in read_corpus(job.corpus))
    wanted = min(size, job.settings.pairs or size)
    ours = [found for line in measured for found in _with_published(job, line, wanted)]
    heading = f"Measured on {job.dataset}, {split} split of {size:,} clips"
    if len(ours) > len(measured):
        heading += f"; published on the paper's split of {_named(job.published_on)}"
    sections = [
        Section(heading, tuple(ours)),
        Section("Paired tests", tuple(tests)),
        *_quoted_sections(job),
    ]
    kept = tuple(section for section in sections if section.lines)
    table = Table(job.name, job.settings.title, tuple(columns), kept, tuple(notes))
    return replace(table, notes=(*notes, *_notes_on(table.lines), *_weights_note(job)))


def _with_published(job: TableJob, line: Line, wanted_clips: int) -> Iterator[Line]:
    yield line
    published = _published_line(job, line.experiment, job.published_on)
    if published is None:
        return
    yield published
    entry = next(entry for entry in job.entries if entry.experiment == line.experiment)
    random = any(backbone.random for backbone in read_backbones(entry.runs[0]))
    if entry.as_published and not random and line.clips == wanted_clips:
        cells = tuple(map(_difference, line.cells, published.cells))
        yield Line(line.label, "difference", line.dataset, cells, line.experiment)


def _difference(ours: Cell, theirs: Cell) -> Cell:
    if ours.value is None or theirs.value is None or theirs.misprint:
        return Cell(None)
    return Cell(ours.value - theirs.value, signed=True)


def _published_line(job: TableJob, experiment: str, dataset: str) -> Line | None:
    row = job.settings.rows[experiment]
    figures = (row.published or {}).get(dataset)
    if figures is None:
        return None
    misprinted = (row.misprint or {}).get(dataset)
    return Line(row.label, "published", dataset, _quoted(job, figures, misprinted), experiment)


def _quoted(job: TableJob, figures: Figures, misprinted: str | None = None) -> tuple[Cell, ...]:
    known = dict(zip(job.settings.published_columns, figures, strict=True))
    return tuple(
        Cell(known.get(name), misprint=name == misprinted) for name in job.settings.columns
    )


def _quoted_sections(job: TableJob) -> Iterator[Section]:
    """On the paper's dataset, its competitors. On any other, all that it published, apart."""
    rows = job.settings.rows.values()
    datasets = {name for row in rows for name in row.published or {}}
    datasets.update(job.settings.competitors or {})
    if job.published_on in datasets:
        heading = f"Other methods, published on {_named(job.published_on)}"
        yield Section(heading, _competitors(job, job.published_on))
        return
    for dataset in sorted(datasets):
        own = [_published_line(job, entry.experiment, dataset) for entry in job.entries]
        yield Section(
            f"Published on {_named(dataset)}: another dataset, not comparable",
            (*filter(None, own), *_competitors(job, dataset)),
        )


def _named(dataset: str) -> str:
    return DATASET_NAMES.get(dataset, dataset)


def _competitors(job: TableJob, dataset: str) -> tuple[Line, ...]:
    methods = (job.settings.competitors or {}).get(dataset, {})
    return tuple(
        Line(label, "published", dataset, _quoted(job, figures))
        for label, figures in methods.items()
    )


def _notes_on(lines: Sequence[Line]) -> Iterator[str]:
    cells = [cell for line in lines for cell in line.cells]
    if any(cell.deviation is not None for cell in cells):
        yield SEEDS_NOTE
    if any(line.source == "published" for line in lines):
        yield f"{PUBLISHED_NOTE} {DIFFERENCE_NOTE}"
    if any(cell.misprint for cell in cells):
        yield MISPRINT_NOTE


def _weights_note(job: TableJob) -> list[str]:
    backbones = [backbone for entry in job.entries for backbone in read_backbones(entry.runs[0])]
    named = {f"{found.name}: {found.weights}": None for found in backbones if found.weights}
    return [f"Weights. {'; '.join(named)}."] if named else []
