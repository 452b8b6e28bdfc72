"""What made the results: models, weights, settings and library versions, and the time it took."""

import csv
import json
import platform
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from posvc.files import to_json
from posvc.models.folder.history import read_history
from posvc.models.folder.recipe import read_recipe
from posvc.report.inputs import Run, Timing
from posvc.report.stored import read_search, read_streams

LIBRARIES = (
    *("posvc", "snakemake", "torch", "timm", "transformers", "peft", "numpy", "numba", "av"),
    *("opencv-contrib-python-headless", "stanza", "spacy", "textblob", "pycocoevalcap"),
)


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


def experiment_settings(runs: Sequence[Run]) -> dict[str, str]:
    """What one experiment's model folder records, by dotted keys that other experiments share."""
    first = runs[0]
    if not first.models:
        return {"origin": "a file of predictions, which posvc only scored"}
    recipe, stages = read_recipe(first.models[0]), read_history(first.models[0])
    streams, devices = read_streams(first), sorted({stage["device"] for stage in stages})
    here = f"trained here, on {' and '.join(devices)}"
    found = {
        "origin": here if first.trained and stages else "not trained here",
        "family": recipe.settings["type"],
        "backbones": " + ".join(stream.network for stream in streams),
        "stages": [stage["stage"] for stage in stages],
        "seeds": [run.seed for run in runs],
        "members": len(first.models),
        "max_words": recipe.max_words,
        "fine-tuned": isinstance(recipe.provenance, dict) and "start_from" in recipe.provenance,
    }
    groups = {
        "model": {key: value for key, value in recipe.settings.items() if key != "type"},
        **{f"stream {n}": each.recipe | each.producer for n, each in enumerate(streams, 1)},
        **{f"training.{stage['stage']}": stage.get("training", {}) for stage in stages},
        "search": read_search(first),
    }
    # No deeper: a rate that decays by "linear" must meet one that decays by a mapping.
    found |= {f"{name}.{key}": value for name in groups for key, value in groups[name].items()}
    return {key: _text(json.loads(to_json(value))) for key, value in found.items()}


def flattened(settings: object) -> dict[str, str]:
    """Every value that is set, by its dotted key."""

    def leaves(value: object, path: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        if isinstance(value, dict):
            for key, inner in value.items():
                yield from leaves(inner, (*path, key))
        elif value not in (None, []):
            yield ".".join(path), _text(value)

    return dict(leaves(json.loads(to_json(settings)), ()))


def _text(value: object) -> str:
    match value:
        case None | []:
            return "none"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.12g}"  # so that 1 and 1.0 do not differ
        case list():
            return ", ".join(map(_text, value))
        case dict():
            return "; ".join(f"{key} {text}" for key, text in flattened(value).items())
    return str(value)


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
