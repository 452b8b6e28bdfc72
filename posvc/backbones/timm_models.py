"""timm's models by name. The network is kept apart, so that finding weights imports no torch."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from posvc.backbones.weights import RemoteWeights, check_name, named_by_hash
from posvc.downloads.hub import WEIGHT_FILES, HubFile
from posvc.errors import PosvcError
from posvc.settings.backbones import BackboneSettings

if TYPE_CHECKING:
    from posvc.backbones.base import Backbone


def published_weights(settings: BackboneSettings) -> RemoteWeights:
    model = str(settings.model)
    # Nearly every tagged model lives here, and finding it so saves importing torch.
    usual = HubFile(f"timm/{model}", WEIGHT_FILES)
    if re.fullmatch(r"\w+\.[\w-]+", model) and usual.cached:
        return usual
    import timm

    _check_name(model)
    record = timm.get_pretrained_cfg(model)
    if record and record.hf_hub_id:
        names = (record.hf_hub_filename,) if record.hf_hub_filename else WEIGHT_FILES
        return HubFile(record.hf_hub_id, names)
    if record and isinstance(record.url, str) and record.url:
        return named_by_hash(record.url)
    raise PosvcError(f"timm publishes no weights for {model}. Give yours as `weights`.")


def build(settings: BackboneSettings, weights: Path | None) -> "Backbone":
    from posvc.backbones.timm_network import TimmBackbone

    _check_name(str(settings.model))
    return TimmBackbone(str(settings.model), weights)


def _check_name(model: str) -> None:
    import timm

    known = timm.list_pretrained() if "." in model else timm.list_models()
    check_name(model, known, "timm")
