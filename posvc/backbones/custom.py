"""A backbone class of the user's own."""

import pkgutil
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from posvc.backbones.base import Backbone
from posvc.errors import PosvcError
from posvc.files import digest
from posvc.settings.backbones import BackboneSettings


def published_weights(settings: BackboneSettings) -> None:
    """A class of the user's has only the weights that its `weights` names."""


def build(settings: BackboneSettings, weights: Path | None) -> Backbone:
    model = str(settings.model)
    try:
        found = _find(model, settings.source_file)
    except (ImportError, AttributeError, ValueError) as error:
        raise PosvcError(
            f"Cannot import the backbone {model} ({error}). Install its package, "
            "or name it by its file, as path/to/file.py:Class."
        ) from error
    if not (isinstance(found, type) and issubclass(found, Backbone)):
        raise PosvcError(f"{model} must be a subclass of posvc.backbones.base.Backbone.")
    backbone = found(weights=weights)
    backbone.convert_weights = False  # its code may count on float32, or on a layout
    return backbone


def _find(model: str, file: Path | None) -> object:
    if file is None:
        return pkgutil.resolve_name(model)
    spec = spec_from_file_location(f"posvc_custom_{digest(file)}", file)
    assert spec and spec.loader  # any .py file has both
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return getattr(module, model.rpartition(":")[2])
