"""Which model families there are, and what planning needs to know of each."""

import hashlib
import importlib
import sys
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, Literal, Self, TypeVar, get_args

from posvc.errors import PosvcError
from posvc.settings.backbones import BackboneSettings
from posvc.settings.base import Settings

BUILT_IN = {
    "gfn": "posvc.models.gfn",
    "asgn": "posvc.models.asgn",
    "sa-lstm": "posvc.models.sa_lstm",
    "vlm": "posvc.models.vlm",
    "retrieval": "posvc.models.retrieval",
    "transformer": "posvc.models.transformer",
}

Reads = Literal["sequence", "map"]


@dataclass(frozen=True)
class ModelSettings(Settings):
    """Base of a family's settings. Its fields are the keys under the family's name in config."""

    type: str  # the family's name

    def pos_stage(self) -> Self | None:
        """These settings with all that a POS stage ignores made equal, or None without one."""
        return None

    def untrained(self) -> Self | None:
        """If it learns nothing, these settings with all that only training reads made equal."""
        return None

    def check_streams(self, count: int) -> None:
        """Raise a PosvcError if the model cannot read so many feature streams."""

    def own_steps(self) -> int | None:
        """How many steps of a clip the model reads, if not the dataset's `steps`."""
        return None

    @property
    def takes_syntax(self) -> bool:
        """Whether the model can be asked for a syntax, and so stand in a control table."""
        return False

    @property
    def has_tag_table(self) -> bool:
        """Whether the model predicts each word's tag from the words before it."""
        return False


S = TypeVar("S", bound=ModelSettings)


@dataclass(frozen=True, kw_only=True)
class FamilyOutline(Generic[S]):
    """The part of a `posvc.models.family.Family` that decides which jobs there are."""

    settings: type[S]
    reads: Reads  # of each stream: its vectors over time, or its map
    # The family whose training settings it starts from, where the preset has none for it.
    trains_like: str | None = None
    # The type of its first stream's backbone, if the model is the rest of that one's checkpoint.
    pretrained_with: str | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.settings, type) and issubclass(self.settings, ModelSettings)):
            raise TypeError("the class that is given as settings must extend ModelSettings")
        if self.reads not in get_args(Reads):
            raise ValueError(f"reads must be one of {get_args(Reads)}")

    def check_backbone(self, backbone: BackboneSettings, where: str) -> None:
        """`backbone` is that of the first stream."""
        if self.pretrained_with not in (None, backbone.type):
            raise PosvcError(
                f"{where}: this model reads a backbone of type {self.pretrained_with}, which also "
                f"names its checkpoint. Put one in place of the {backbone.type} backbone."
            )

    def read_settings(self, data: Mapping[str, Any] | ModelSettings, where: str = "") -> S:
        """Rebuild settings from a config's keys, or from the mapping that `to_json` made."""
        if isinstance(data, self.settings):
            return data
        from posvc.settings.parse import parse  # Training with typed settings needs no pydantic.

        return parse(self.settings, data, where)


def import_family(code: str) -> FamilyOutline[Any]:
    """`code` is a built-in family's package, or the path of a user's file, which is run."""
    module = importlib.import_module(code) if code in BUILT_IN.values() else _run(Path(code))
    family = getattr(module, "FAMILY", None)
    if not isinstance(family, FamilyOutline):
        raise PosvcError(f"{code} must set FAMILY to a posvc.models.family.Family. Add that.")
    return family


def family_file(code: str) -> Path | None:
    """None for a built-in family."""
    return None if code in BUILT_IN.values() else Path(code)


def _run(file: Path) -> ModuleType:
    """Equal files are one module, so that the members of an ensemble share their classes."""
    try:
        source = file.read_bytes()
    except OSError as error:
        raise PosvcError(f"Cannot read the family {file} ({error}). Check the path.") from None
    name = f"posvc_family_{hashlib.sha256(source).hexdigest()[:16]}"
    if name not in sys.modules:
        # Not through a loader, which would trust and write the bytecode beside the file.
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(file)
        try:
            exec(compile(source, file, "exec"), vars(module))
        except Exception as error:
            del sys.modules[name]
            frames = traceback.extract_tb(error.__traceback__)
            line = "".join([f", line {f.lineno}" for f in frames if f.filename == str(file)][-1:])
            raise PosvcError(
                f"The family {file}{line} fails with {type(error).__name__}: {error}. Mend it."
            ) from error
    return sys.modules[name]
