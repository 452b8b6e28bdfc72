"""What made the results: models, weights, settings and library versions."""

import json
import platform
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import distributions

import yaml

from posvc.files import read_versioned, to_json
from posvc.report.inputs import Run
from posvc.report.stored import Backbone, read_backbones, read_recipe

LIBRARIES = (
    *("posvc", "snakemake", "torch", "timm", "transformers", "numpy", "numba", "av"),
    *("opencv-contrib-python-headless", "stanza", "spacy", "textblob", "pycocoevalcap"),
)


@dataclass(frozen=True)
class ModelFacts:
    experiment: str
    seeds: list[int]
    members: int  # of an ensemble
    backbones: list[Backbone]
    devices: list[str]
    recipe: str  # as YAML


def describe(runs: Sequence[Run]) -> ModelFacts:
    """The runs are those of one experiment."""
    first = runs[0]
    stages = read_versioned(first.models[0] / "history.json", "history", 1)["stages"]
    recipe = read_recipe(first)
    return ModelFacts(
        experiment=first.experiment,
        seeds=sorted({run.seed for run in runs}),
        members=len(first.models),
        backbones=read_backbones(first),
        devices=sorted({stage["device"] for stage in stages}),
        recipe=as_yaml({key: recipe[key] for key in ("settings", "streams", "provenance")}),
    )


def library_versions() -> dict[str, str]:
    found = {name: next(iter(distributions(name=name)), None) for name in LIBRARIES}
    versions = {name: library.version for name, library in found.items() if library}
    return {"python": platform.python_version(), **versions}


def as_yaml(settings: object) -> str:
    plain = json.loads(to_json(settings))
    return yaml.safe_dump(plain, allow_unicode=True, default_flow_style=None, width=100)
