"""What the report's scripts search and draw: every clip, caption, score and paired test."""

import base64
import gzip
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from posvc.datasets.clips import Clip
from posvc.datasets.corpus import read_corpus
from posvc.metrics.scores import Scores
from posvc.report.comparisons import Comparisons
from posvc.report.inputs import ReportJob, Run, gallery_clips
from posvc.report.previews import COPIES, Preview, copy_name, read_previews
from posvc.report.provenance import experiment_settings
from posvc.report.stored import read_captions
from posvc.report.tables.bootstrap import DRAWS
from posvc.report.tables.layout import METRIC_NAMES, Cell
from posvc.report.tables.scores import TEST_NOTE
from posvc.settings.tables import DISTINCT, WORDS_USED, scale_of

# A clip's part in these depends on what was said of the other clips.
OF_THE_WHOLE_SPLIT = (DISTINCT, WORDS_USED)
DRAWS_NOTE = f"Intervals are from {DRAWS:,} bootstrap draws of the clips, over all seeds."

Json = dict[str, Any]


def explorer_data(job: ReportJob, compared: Comparisons, folder: Path) -> Json:
    """`folder` is where the page will lie. The gallery's clips come first."""
    scored = {clip for seeds in compared.scores.values() for each in seeds for clip in each.clips}
    clips = gallery_clips((c for c in read_corpus(job.corpus) if c.id in scored), len(scored))
    previews = read_previews(job.previews)
    return {
        "clips": [_clip(clip, previews.get(clip.id, Preview()), folder) for clip in clips],
        "experiments": [_experiment(name, job, compared, clips) for name in compared.runs],
        "metrics": [
            {
                "key": key,
                "name": METRIC_NAMES.get(key, key),
                "per_clip": key not in OF_THE_WHOLE_SPLIT,
                "main": key in compared.quality,
            }
            for key in compared.metrics
        ],
        "test_notes": [DRAWS_NOTE, TEST_NOTE],
    }


def packed(data: Json) -> str:
    """A quarter of the JSON's size, and nothing in it can end the element that holds it."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()


def _clip(clip: Clip, preview: Preview, folder: Path) -> Json:
    sources: list[Json] = [{"address": f"{COPIES}/{copy_name(clip.id)}"}]
    if preview.video:
        sources = [{"address": preview.video}]
    elif preview.source:
        address = quote(os.fsencode(os.path.relpath(preview.source, folder)))
        sources.append({"address": address, "start": clip.start, "end": clip.end})
    known = {"speed": preview.speed, "problem": preview.problem}
    return {"id": clip.id, "references": clip.captions, "sources": sources, **known}


def _experiment(name: str, job: ReportJob, compared: Comparisons, clips: Sequence[Clip]) -> Json:
    def minus(other: str) -> Json:
        line = compared.minus(name, other)
        cells = zip(compared.metrics, line.cells, strict=True)
        known = {metric: _cell(cell) for metric, cell in cells if cell.value is not None}
        return {"clips": line.clips, "cells": known}

    runs = compared.runs[name]
    baseline = runs[0] == job.baseline
    return {
        "name": name,
        "baseline": baseline,
        "runs": [_run(*seed, clips) for seed in zip(runs, compared.scores[name], strict=True)],
        "cells": {metric: _cell(cell) for metric, cell in compared.cells(name).items()},
        "minus": [None if other == name else minus(other) for other in compared.runs],
        "settings": [] if baseline else list(experiment_settings(runs).items()),
    }


def _cell(cell: Cell) -> Json:
    figures = {key: getattr(cell, key) for key in ("value", "low", "high", "p")}
    return {**figures, "headline": cell.headline, "details": cell.details}


def _run(run: Run, scores: Scores, clips: Sequence[Clip]) -> Json:
    captions, places = read_captions(run), {clip: row for row, clip in enumerate(scores.clips)}
    rows = [places.get(clip.id) for clip in clips]
    said = [captions[clip.id] if clip.id in places else None for clip in clips]

    def by_clip(metric: str) -> list[float | None]:
        values = (scale_of(metric) * scores.per_clip[metric]).round(2).tolist()
        return [None if row is None else values[row] for row in rows]

    return {
        "seed": run.seed,
        "captions": [each and each.text for each in said],
        "words": {n: each.words for n, each in enumerate(said) if each and each.words != each.text},
        "tags": [each and each.tags for each in said],
        "scores": {m: by_clip(m) for m in scores.per_clip if m not in OF_THE_WHOLE_SPLIT},
    }
