"""Which network turns frames into features, and where its weights come from."""

import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal

from posvc.settings.base import Count, Settings

BackboneType = Literal[
    "timm",
    "transformers",
    "flow_histograms",
    "i3d",
    "c3d",
    "torchvision",
    "pytorchvideo",
    "custom",
    "features",
]
Inputs = Literal["stills", "video", "flow", "features"]

RANDOM_WEIGHTS = "random"

_WEIGHT_KEYS = ("weights", "checksum")
# For each type: the keys that it needs, and those that it may have.
_KEYS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "timm": (("model",), _WEIGHT_KEYS),
    "transformers": (("model",), ("weights",)),
    "flow_histograms": ((), ()),
    "i3d": (("input",), _WEIGHT_KEYS),
    "c3d": (("layer",), _WEIGHT_KEYS),
    "torchvision": (("model", "window", "stride"), _WEIGHT_KEYS),
    "pytorchvideo": (("model", "window", "stride", "size"), _WEIGHT_KEYS),
    "custom": (("model", "input"), _WEIGHT_KEYS),
    "features": (("path",), ()),
}


@dataclass(frozen=True)
class BackboneSettings(Settings):
    type: BackboneType
    model: str | None = None  # the library's name for it, or `module:Class` or `file.py:Class`
    weights: str | None = None  # a path, a URL or `random`; None means the published weights
    checksum: str | None = None  # of `weights`
    input: Literal["stills", "video", "flow"] | None = None
    layer: Literal["fc6", "conv5b"] | None = None
    window: Count | None = None  # frames that make one vector
    stride: Count | None = None  # the window takes every stride-th frame
    size: Count | None = None  # side of the square that the network sees
    path: Path | None = None  # features that the user already has

    def __post_init__(self) -> None:
        self._check_keys()
        if self.type == "i3d" and self.input == "stills":
            raise ValueError("I3D reads consecutive frames. Set input to video or flow.")
        if self.type == "custom" and ":" not in str(self.model):
            raise ValueError("Name a custom model as package.module:Class or as file.py:Class.")
        if self.type == "transformers" and self.weights_url:
            raise ValueError("The weights of a transformers model must be a folder, not a URL.")
        if self.checksum and not re.fullmatch(r"(sha256|git):[0-9a-fA-F]{8,64}", self.checksum):
            raise ValueError("Write checksum as sha256:HEX or git:HEX, with at least 8 digits.")
        if self.checksum and not self.weights:
            raise ValueError("A checksum goes with weights. Add weights, or remove checksum.")

    def _check_keys(self) -> None:
        needed, optional = _KEYS[self.type]
        given = [field.name for field in fields(self)[1:] if getattr(self, field.name) is not None]
        if missing := [key for key in needed if key not in given]:
            raise ValueError(f"A backbone of type {self.type} needs {', '.join(missing)}. Add it.")
        if unused := [key for key in given if key not in needed + optional]:
            raise ValueError(
                f"A backbone of type {self.type} takes no {', '.join(unused)}. Remove it."
            )

    @property
    def inputs(self) -> Inputs:
        if self.input:
            return self.input
        if self.type == "features":
            return "features"
        if self.type == "flow_histograms":
            return "flow"
        if self.type in ("timm", "transformers") or self.layer == "conv5b":
            return "stills"
        return "video"

    @property
    def weights_url(self) -> str | None:
        return self.weights if str(self.weights).startswith(("http://", "https://")) else None

    @property
    def weights_path(self) -> Path | None:
        if not self.weights or self.weights == RANDOM_WEIGHTS or self.weights_url:
            return None
        return Path(self.weights).expanduser()

    @property
    def source_file(self) -> Path | None:
        """The file that holds a custom class, where it is named by its path."""
        source = str(self.model).rpartition(":")[0]
        return Path(source).expanduser() if source.endswith(".py") else None

    @property
    def local_files(self) -> tuple[Path, ...]:
        """The user's weights and code, whose contents decide the features."""
        named = [path for path in (self.weights_path, self.source_file) if path]
        return tuple(
            file
            for path in named
            for file in (sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path])
        )
