"""What a run left on disk, read without torch."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from posvc.files import read_versioned
from posvc.report.inputs import Run


@dataclass(frozen=True)
class Caption:
    text: str
    tags: str


@dataclass(frozen=True)
class Backbone:
    """A feature stream as the model folder records it: what ran, not what was asked for."""

    name: str
    weights: str
    random: bool
    precision: str
    flow_backend: str

    def __str__(self) -> str:
        return f"{self.name} (random weights)" if self.random else self.name

    @property
    def facts(self) -> str:
        known = {"weights": self.weights, "precision": self.precision, "flow": self.flow_backend}
        return ", ".join(f"{name}: {value}" for name, value in known.items() if value)


def read_captions(run: Run) -> dict[str, Caption]:
    results = json.loads(run.file("captions").read_bytes())
    return {item["image_id"]: Caption(item["caption"], item["pos"]) for item in results}


def read_recipe(run: Run) -> dict[str, Any]:
    """An ensemble's members differ only in their seeds, so the first speaks for all."""
    return read_versioned(run.models[0] / "recipe.json", "recipe", 1)


def read_backbones(run: Run) -> list[Backbone]:
    return [_backbone(**stream) for stream in read_recipe(run)["streams"]]


def backbone_names(run: Run) -> str:
    return " + ".join(map(str, read_backbones(run)))


def _backbone(recipe: Mapping[str, Any], producer: Mapping[str, Any], **_: object) -> Backbone:
    return Backbone(
        name=recipe["name"],
        weights=producer.get("weights") or "",
        random=recipe["backbone"].get("weights") == "random",
        precision=producer.get("precision") or "",
        flow_backend=producer.get("flow_backend") or "",
    )
