"""The HTML pages: report.html, and the per-word pictures of `posvc caption --explain`."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from posvc.errors import PosvcError
from posvc.files import write_text
from posvc.models.family import load_family
from posvc.report import curves
from posvc.report.comparisons import Comparisons
from posvc.report.diagnostics import diagnoses
from posvc.report.edits import edit_cards
from posvc.report.explorer import explorer_data, packed
from posvc.report.gallery import clip_strip, data_address, read_strips
from posvc.report.heatmaps import WordPictures, tag_meanings, traced_clips, word_pictures
from posvc.report.inputs import ReportJob
from posvc.report.provenance import flattened, library_versions, stage_time
from posvc.report.scoreboard import csv_text, score_rows
from posvc.report.tables.layout import BEST_MARK, Table, read_table_json
from posvc.report.tables.markup import to_latex, to_markdown, to_rows
from posvc.settings.video import FlowSettings
from posvc.text.tagged import tagger_name

# They become one module, and each may use the others' functions. Only main.js starts anything.
SCRIPTS = "dom data search footage clips clip compare scores words settings tables main"


def write_report(job: ReportJob, output: Path) -> None:
    compared = Comparisons(job)
    data = explorer_data(job, compared, output.parent)
    experiments = {name: runs for name, runs in compared.runs.items() if runs[0] != job.baseline}
    first_seeds, split = [runs[0] for runs in experiments.values()], job.runs[0].split
    strips, pictures = read_strips(job.gallery), traced_clips(first_seeds)
    plans = {plan for each in data["experiments"] for run in each["runs"] for plan in run["tags"]}
    tags = [tag for plan in filter(None, plans) for tag in plan.split()]
    tags += [tag for clip in pictures.values() for each in clip.values() for tag in each.named_tags]
    edits = edit_cards(strips, first_seeds)
    tags += [tag for card in edits for tag in card.tags]
    script = "".join(_read_template(f"{name}.js") for name in SCRIPTS.split())
    _write_page(
        output,
        "report.html",
        dataset=job.dataset,
        split=split,
        notes=job.notes,
        clip_counts=job.clip_counts,
        names=list(compared.runs),
        seeds=sorted({run.seed for run in job.runs}),
        metrics={each["key"]: each["name"] for each in data["metrics"]},
        clip_metrics={each["key"]: each["name"] for each in data["metrics"] if each["per_clip"]},
        standings=compared.standings(),
        scores=score_rows([*(run for run in job.validation if run.split != split), *job.runs]),
        tables=[_with_figure(path) for path in job.tables],
        strips=strips,
        pictures=pictures,
        tag_meanings=tag_meanings(tags),
        edits=edits,
        overlaid=curves.charts(experiments) if len(experiments) > 1 else [],
        charts={name: curves.charts({name: runs}) for name, runs in experiments.items()},
        plot=(curves.WIDTH, curves.HEIGHT),
        diagnoses=diagnoses(experiments),
        times=[stage_time(timing) for timing in job.timings if timing.files],
        tagger=job.tagged and tagger_name(job.tagged),
        versions=library_versions(),
        settings=flattened(job.settings),
        families=[load_family(code) for code in dict.fromkeys(job.families)],
        data=packed(data),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def write_explanation(
    videos: Sequence[tuple[Path, Mapping[str, Any]]], flow: FlowSettings | None, output: Path
) -> None:
    """Each video comes with the trace of a caption, and may come several times."""
    captions: dict[Path, list[WordPictures]] = {}
    for path, trace in videos:
        captions.setdefault(path, []).append(word_pictures(trace))
    cards = [(path.name, clip_strip(path, flow), found) for path, found in captions.items()]
    tags = (tag for found in captions.values() for each in found for tag in each.named_tags)
    try:
        _write_page(output, "explain.html", cards=cards, tag_meanings=tag_meanings(tags))
    except OSError as error:
        raise PosvcError(f"Cannot write {output} ({error.strerror}). Name another file.") from error


def _write_page(output: Path, template: str, **values: object) -> None:
    """Every value is escaped, and the page's policy lets no script run but its own."""
    environment = Environment(
        loader=PackageLoader("posvc.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(exports=_exports, best_mark=BEST_MARK)
    stamp = {"made": datetime.now(UTC), "version": version("posvc")}
    write_text(output, environment.get_template(template).render(values | stamp))


def _read_template(name: str) -> str:
    return (files("posvc.report") / "templates" / name).read_text(encoding="utf-8")


def _exports(table: Table) -> list[tuple[str, str, str]]:
    """Each form's name, suffix and data address. The bytes are those of the files in tables/."""
    forms = [
        ("LaTeX", "tex", "text/x-tex", to_latex(table)),
        ("Markdown", "md", "text/markdown", to_markdown(table)),
        ("CSV", "csv", "text/csv", csv_text(to_rows(table))),
    ]
    return [(name, suffix, data_address(kind, text.encode())) for name, suffix, kind, text in forms]


def _with_figure(path: Path) -> tuple[Table, str | None]:
    table = read_table_json(path)
    if table.figure is None:
        return table, None
    return table, data_address("image/png", path.with_name(table.figure).read_bytes())
