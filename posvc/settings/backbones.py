"""Which network turns frames into features, and where its weights come from."""

import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from posvc.files import expand_home
from posvc.settings.base import Count, Settings

Inputs = Literal["stills", "video", "flow", "features"]

RANDOM_WEIGHTS = "random"


@dataclass(frozen=True)
class _Type:
    # It defines `build(settings, weights)`, and `published_weights(settings)` if it takes weights.
    module: str
    needs: tuple[str, ...] = ()
    may_have: tuple[str, ...] = ("weights", "checksum")
    reads: Inputs = "video"  # unless `input` says otherwise
    extra: str | None = None  # a package that posvc does not install by itself
    # Its weights are a folder that also describes the network, and it defines `check_folder`.
    folder: bool = False


# The only place that names the types' modules, so that a new type changes no other one's code.
_TYPES = {
    "timm": _Type("posvc.backbones.timm_models", ("model",), reads="stills"),
    "transformers": _Type(
        "posvc.backbones.transformers_models",
        ("model",),
        ("weights", "input", "window", "stride"),
        reads="stills",
        extra="transformers",
        folder=True,
    ),
    "vision_tower": _Type(
        "posvc.backbones.vision_tower", ("model",), ("weights", "size"), "stills", folder=True
    ),
    "flow_histograms": _Type("posvc.backbones.flow_histograms", may_have=(), reads="flow"),
    "i3d": _Type("posvc.backbones.i3d", ("input",)),
    "c3d": _Type("posvc.backbones.c3d", ("layer",)),
    "torchvision": _Type("posvc.backbones.torchvision_models", ("model", "window", "stride")),
    "pytorchvideo": _Type(
        "posvc.backbones.pytorchvideo_models",
        ("model", "window", "stride", "size"),
        extra="pytorchvideo",
    ),
    "custom": _Type("posvc.backbones.custom", ("model", "input")),
    "features": _Type(
        "posvc.extraction.imported", ("path",), ("channels", "array"), reads="features"
    ),
}
BACKBONE_MODULES = {name: kind.module for name, kind in _TYPES.items()}
if TYPE_CHECKING:
    BackboneType = str
else:
    BackboneType = Literal[tuple(_TYPES)]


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
    channels: Literal["first", "last"] | None = None  # of their maps; None goes by the shape
    array: str | None = None  # the dataset to read, where a clip's HDF5 group holds several

    def __post_init__(self) -> None:
        self._check_keys()
        if self.type == "i3d" and self.input == "stills":
            raise ValueError("I3D reads consecutive frames. Set input to video or flow.")
        if self.type == "transformers" and self.input == "flow":
            raise ValueError("A transformers model reads pictures. Set input to stills or video.")
        if self.type == "custom" and ":" not in str(self.model):
            raise ValueError("Name a custom model as package.module:Class or as file.py:Class.")
        if self.has_folder and self.weights_url:
            raise ValueError(f"The weights of a {self.type} model must be a folder, not a URL.")
        if self.checksum and not re.fullmatch(r"(sha256|git):[0-9a-fA-F]{8,64}", self.checksum):
            raise ValueError("Write checksum as sha256:HEX or git:HEX, with at least 8 digits.")
        if self.checksum and not self.weights:
            raise ValueError("A checksum goes with weights. Add weights, or remove checksum.")

    def _check_keys(self) -> None:
        needed, optional = _TYPES[self.type].needs, _TYPES[self.type].may_have
        given = [field.name for field in fields(self)[1:] if getattr(self, field.name) is not None]
        if missing := [key for key in needed if key not in given]:
            raise ValueError(f"A backbone of type {self.type} needs {', '.join(missing)}. Add it.")
        if unused := [key for key in given if key not in needed + optional]:
            raise ValueError(
                f"A backbone of type {self.type} takes no {', '.join(unused)}. Remove it."
            )

    @property
    def module(self) -> str:
        """The name of the module that holds all that is particular to this type."""
        return _TYPES[self.type].module

    @property
    def extra(self) -> str | None:
        return _TYPES[self.type].extra

    @property
    def takes_weights(self) -> bool:
        return "weights" in _TYPES[self.type].may_have

    @property
    def has_folder(self) -> bool:
        return _TYPES[self.type].folder

    @property
    def inputs(self) -> Inputs:
        return self.input or ("stills" if self.layer == "conv5b" else _TYPES[self.type].reads)

    @property
    def weights_url(self) -> str | None:
        return self.weights if str(self.weights).startswith(("http://", "https://")) else None

    @property
    def weights_path(self) -> Path | None:
        if not self.weights or self.weights == RANDOM_WEIGHTS or self.weights_url:
            return None
        return expand_home(self.weights)

    @property
    def source_file(self) -> Path | None:
        """The file that holds a custom class, where it is named by its path."""
        source = str(self.model).rpartition(":")[0]
        return expand_home(source) if source.endswith(".py") else None

    @property
    def local_files(self) -> tuple[Path, ...]:
        """The user's weights and code, whose contents decide the features."""
        named = [path for path in (self.weights_path, self.source_file) if path]
        return tuple(
            file
            for path in named
            for file in (sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path])
        )
