"""What made the results: models, weights, settings and library versions, and the time it took."""

import csv
import json
import platform
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

import yaml

from posvc.files import to_json
from posvc.models.folder.history import read_history
from posvc.models.folder.recipe import read_recipe
from posvc.report.inputs import Run, Timing
from posvc.report.stored import StreamRecord, read_streams

LIBRARIES = (
    *("posvc", "snakemake", "torch", "timm", "transformers", "peft", "numpy", "numba", "av"),
    *("opencv-contrib-python-headless", "stanza", "spacy", "textblob", "pycocoevalcap"),
)


@dataclass(frozen=True)
class ModelFacts:
    experiment: str
    seeds: list[int]
    members: int  # of an ensemble; 0 for a file of predictions
    streams: list[StreamRecord]
    devices: list[str]  # none if it was not trained here
    recipe: str  # as YAML


@dataclass(frozen=True)
class StageTime:
    stage: str
    jobs: int
    timed_jobs: int
    seconds: float  # summed over the timed jobs
    peak_megabytes: float | None

    @property
    def duration(self) -> str:
        if self.seconds < 100:
            return f"{self.seconds:.1f} s"
        if self.seconds < 6000:
            return f"{self.seconds / 60:.1f} min"
        return f"{self.seconds / 3600:.1f} h"


def describe(runs: Sequence[Run]) -> ModelFacts:
    """The runs are those of one experiment."""
    first = runs[0]
    stages = [stage for model in first.trained[:1] for stage in read_history(model)]
    return ModelFacts(
        experiment=first.experiment,
        seeds=sorted({run.seed for run in runs}),
        members=len(first.models),
        streams=read_streams(first),
        devices=sorted({stage["device"] for stage in stages}),
        recipe=_recipe(first.models[0]) if first.models else "",
    )


def _recipe(model: Path) -> str:
    recipe = read_recipe(model)
    return as_yaml({key: getattr(recipe, key) for key in ("settings", "streams", "provenance")})


def stage_time(timing: Timing) -> StageTime:
    records = [_record(file) for file in timing.files]
    seconds = [record["s"] for record in records if "s" in record]
    peak = max((record["max_rss"] for record in records if record.get("max_rss")), default=None)
    return StageTime(timing.stage, len(records), len(seconds), sum(seconds), peak)


def _record(file: Path) -> dict[str, float]:
    """The numbers in a benchmark file. Snakemake writes NA or a dash for what it missed."""
    if not file.exists():
        return {}
    with file.open(encoding="utf-8", newline="") as lines:
        row = next(csv.DictReader(lines, delimiter="\t"), {})
    fields = {name: row.get(name) or "" for name in ("s", "max_rss")}
    return {name: float(text) for name, text in fields.items() if text[:1].isdigit()}


def library_versions() -> dict[str, str]:
    found = {name: next(iter(distributions(name=name)), None) for name in LIBRARIES}
    versions = {name: library.version for name, library in found.items() if library}
    return {"python": platform.python_version(), **versions}


def as_yaml(settings: object) -> str:
    plain = json.loads(to_json(settings))
    return yaml.safe_dump(plain, allow_unicode=True, default_flow_style=None, width=100)
