"""report.html: tables, gallery, curves, times and provenance in one file that opens offline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from posvc.datasets.clips import Clip
from posvc.datasets.corpus import read_corpus
from posvc.files import read_versioned
from posvc.report import curves
from posvc.report.heatmaps import WordPictures, word_pictures
from posvc.report.inputs import ReportJob, Run
from posvc.report.pictures import Strip, data_address, read_strips
from posvc.report.provenance import as_yaml, describe, library_versions
from posvc.report.render import write_page
from posvc.report.stored import Caption, read_captions
from posvc.report.tables.layout import Table, read_table
from posvc.report.timings import stage_time
from posvc.text.tagged import tagger_name


@dataclass(frozen=True)
class Answer:
    experiment: str
    caption: Caption
    pictures: WordPictures | None


@dataclass(frozen=True)
class Card:
    clip: Clip
    strip: Strip
    answers: list[Answer]


def write_report(job: ReportJob, output: Path) -> None:
    experiments: dict[str, list[Run]] = {}
    for run in job.runs:
        experiments.setdefault(run.experiment, []).append(run)
    clips = read_corpus(job.corpus)
    write_page(
        output,
        "report.html",
        dataset=job.dataset,
        notes=job.notes,
        clips=clips,
        tables=[_with_figure(path) for path in job.tables],
        cards=_cards(clips, read_strips(job.gallery), [runs[0] for runs in experiments.values()]),
        charts={name: curves.experiment_charts(runs) for name, runs in experiments.items()},
        plot=(curves.WIDTH, curves.HEIGHT),
        times=[stage_time(timing) for timing in job.timings if timing.files],
        models=[describe(runs) for runs in experiments.values()],
        tagger=tagger_name(job.tagged),
        versions=library_versions(),
        settings=as_yaml(job.settings),
    )


def _with_figure(path: Path) -> tuple[Table, str | None]:
    table = read_table(path)
    if table.figure is None:
        return table, None
    return table, data_address("image/png", path.with_name(table.figure).read_bytes())


def _cards(clips: Sequence[Clip], strips: Mapping[str, Strip], runs: Sequence[Run]) -> list[Card]:
    cards = [Card(clip, strips[clip.id], []) for clip in clips if clip.id in strips]
    for run in runs:
        captions, traces = read_captions(run), _traces(run)
        for card in cards:
            clip = card.clip.id
            if clip in captions:
                pictures = word_pictures(traces[clip]) if clip in traces else None
                card.answers.append(Answer(run.experiment, captions[clip], pictures))
    return cards


def _traces(run: Run) -> Mapping[str, Any]:
    return read_versioned(run.trace, "traces", 1)["clips"] if run.trace else {}
