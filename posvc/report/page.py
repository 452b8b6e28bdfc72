"""The HTML pages: report.html, and the per-word pictures of `posvc caption --explain`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from posvc.datasets.corpus import read_corpus
from posvc.errors import PosvcError
from posvc.files import write_text
from posvc.models.family import load_family
from posvc.report import curves
from posvc.report.cards import clip_cards
from posvc.report.diagnostics import diagnoses
from posvc.report.edits import edit_cards
from posvc.report.gallery import clip_strip, data_address, read_strips
from posvc.report.heatmaps import word_pictures
from posvc.report.highlights import highlights
from posvc.report.inputs import ReportJob, Run
from posvc.report.previews import read_previews
from posvc.report.provenance import as_yaml, describe, library_versions, stage_time
from posvc.report.scoreboard import score_rows
from posvc.report.tables.baseline import baseline_table
from posvc.report.tables.layout import Table, read_table_json
from posvc.settings.video import FlowSettings
from posvc.text.tagged import tagger_name


def write_report(job: ReportJob, output: Path) -> None:
    experiments: dict[str, list[Run]] = {}
    for run in job.runs:
        experiments.setdefault(run.experiment, []).append(run)
    clips, strips = read_corpus(job.corpus), read_strips(job.gallery)
    first_seeds = [runs[0] for runs in experiments.values()]
    split = job.runs[0].split
    telling = highlights(job.runs, job.validation, len(strips))
    shown = {*strips, *(clip for highlight in telling for clip in highlight.clips)}
    previews = read_previews(job.previews)
    _write_page(
        output,
        "report.html",
        dataset=job.dataset,
        notes=job.notes,
        clip_counts=job.clip_counts,
        tables=[_with_figure(path) for path in job.tables],
        scores=score_rows([*(run for run in job.validation if run.split != split), *job.runs]),
        baseline=job.baseline and baseline_table(job.dataset, job.baseline, job.runs),
        highlights=telling,
        cards=clip_cards((clip for clip in clips if clip.id in shown), previews, first_seeds),
        strips=strips,
        edits=edit_cards(strips, first_seeds),
        overlaid=curves.charts(experiments) if len(experiments) > 1 else [],
        charts={name: curves.charts({name: runs}) for name, runs in experiments.items()},
        diagnoses=diagnoses(experiments),
        plot=(curves.WIDTH, curves.HEIGHT),
        times=[stage_time(timing) for timing in job.timings if timing.files],
        models=[describe(runs) for runs in experiments.values()],
        tagger=job.tagged and tagger_name(job.tagged),
        versions=library_versions(),
        settings=as_yaml(job.settings),
        families=[load_family(code) for code in dict.fromkeys(job.families)],
    )


def write_explanation(
    videos: Sequence[tuple[Path, Mapping[str, Any]]], flow: FlowSettings | None, output: Path
) -> None:
    """Each video comes with the trace of a caption, and may come several times."""
    traces: dict[Path, list[Mapping[str, Any]]] = {}
    for path, trace in videos:
        traces.setdefault(path, []).append(trace)
    cards = [
        (path.name, clip_strip(path, flow), [(trace, word_pictures(trace)) for trace in found])
        for path, found in traces.items()
    ]
    try:
        _write_page(output, "explain.html", cards=cards)
    except OSError as error:
        raise PosvcError(f"Cannot write {output} ({error.strerror}). Name another file.") from error


def _write_page(output: Path, template: str, **values: object) -> None:
    """Every value is escaped, and a page loads nothing from outside."""
    environment = Environment(
        loader=PackageLoader("posvc.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    write_text(output, environment.get_template(template).render(values))


def _with_figure(path: Path) -> tuple[Table, str | None]:
    table = read_table_json(path)
    if table.figure is None:
        return table, None
    return table, data_address("image/png", path.with_name(table.figure).read_bytes())
