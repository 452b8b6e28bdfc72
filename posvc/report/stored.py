"""What a run left on disk, read without torch and without its family's code."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from posvc.models.folder.manifest import read_manifest
from posvc.models.folder.recipe import read_recipe
from posvc.report.inputs import Run
from posvc.settings.backbones import RANDOM_WEIGHTS
from posvc.text.readable import readable


@dataclass(frozen=True)
class Prediction:
    words: str  # as they were scored, one for each tag
    tags: str  # empty for a model that predicts none

    @property
    def text(self) -> str:
        return readable([self.words])


@dataclass(frozen=True)
class StreamRecord:
    """A feature stream as the model folder records it: what ran, not what was asked for."""

    recipe: dict[str, Any]
    producer: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.recipe["name"])

    @property
    def backbone(self) -> dict[str, Any]:
        return dict(self.recipe["backbone"])

    @property
    def network(self) -> str:
        """What it is, whatever config calls it."""
        if self.backbone["type"] == "features":
            return "imported features"
        parts = [self.backbone.get("model") or self.backbone["type"]]
        return " ".join(filter(None, [*parts, *map(self.backbone.get, ("layer", "input"))]))

    @property
    def weights(self) -> str:
        return self.producer.get("weights") or ""

    @property
    def random(self) -> bool:
        return RANDOM_WEIGHTS in (self.backbone.get("weights"), self.weights)

    @property
    def facts(self) -> str:
        keys = {"weights": "weights", "precision": "precision", "flow": "flow_backend"}
        known = {name: self.producer.get(key) for name, key in keys.items()}
        return ", ".join(f"{name}: {value}" for name, value in known.items() if value)


def read_captions(run: Run) -> dict[str, Prediction]:
    results = json.loads(run.file("captions").read_bytes())
    return {item["image_id"]: Prediction(item["caption"], item.get("pos", "")) for item in results}


def read_streams(run: Run) -> list[StreamRecord]:
    """An ensemble's members differ only in their seeds, so the first speaks for all."""
    streams = read_recipe(run.models[0]).streams if run.models else ()
    return [StreamRecord(stream.recipe, stream.producer) for stream in streams]


def read_search(run: Run) -> dict[str, Any]:
    folder = run.models[0] if len(run.models) == 1 else run.models[0].parent
    return asdict(read_manifest(folder)[1])
