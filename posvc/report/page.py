"""The HTML pages: report.html, and the per-word pictures of `posvc caption --explain`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from posvc.datasets.clips import Clip
from posvc.datasets.corpus import read_corpus
from posvc.errors import PosvcError
from posvc.files import read_versioned, write_text
from posvc.models.family import load_family
from posvc.models.recipe import stored_family
from posvc.report import curves
from posvc.report.diagnostics import diagnoses
from posvc.report.edits import edit_cards
from posvc.report.gallery import Strip, clip_strip, data_address, read_strips
from posvc.report.heatmaps import WordPictures, word_pictures
from posvc.report.inputs import ReportJob, Run
from posvc.report.provenance import as_yaml, describe, library_versions, stage_time
from posvc.report.scoreboard import score_rows
from posvc.report.stored import Prediction, read_captions
from posvc.report.tables.layout import Table, read_table_json
from posvc.settings.video import FlowSettings
from posvc.text.tagged import tagger_name


@dataclass(frozen=True)
class Answer:
    experiment: str
    caption: Prediction
    pictures: WordPictures | None


@dataclass(frozen=True)
class ClipCard:
    clip: Clip
    strip: Strip
    answers: list[Answer]


def write_report(job: ReportJob, output: Path) -> None:
    experiments: dict[str, list[Run]] = {}
    for run in job.runs:
        experiments.setdefault(run.experiment, []).append(run)
    clips, strips = read_corpus(job.corpus), read_strips(job.gallery)
    first_seeds = [runs[0] for runs in experiments.values()]
    _write_page(
        output,
        "report.html",
        dataset=job.dataset,
        notes=job.notes,
        clip_counts=job.clip_counts,
        tables=[_with_figure(path) for path in job.tables],
        scores=score_rows([run for run in job.runs if run.scores]),
        cards=_cards(clips, strips, first_seeds),
        edits=edit_cards(strips, first_seeds),
        charts={name: curves.experiment_charts(runs) for name, runs in experiments.items()},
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


def _cards(
    clips: Sequence[Clip], strips: Mapping[str, Strip], runs: Sequence[Run]
) -> list[ClipCard]:
    cards = [ClipCard(clip, strips[clip.id], []) for clip in clips if clip.id in strips]
    for run in runs:
        captions, traces = read_captions(run), _traces(run)
        for card in cards:
            clip = card.clip.id
            if clip in captions:
                pictures = word_pictures(traces[clip]) if clip in traces else None
                card.answers.append(Answer(run.experiment, captions[clip], pictures))
    return cards


def _traces(run: Run) -> Mapping[str, Any]:
    traces = read_versioned(run.trace, "traces", 1)["clips"] if run.trace else {}
    for trace in traces.values():
        if "signals" not in trace:  # an earlier release's, so of a built-in family
            signals = stored_family(run.models[0], trust_code=False).signals
            trace["signals"] = list(map(asdict, signals))
    return traces
