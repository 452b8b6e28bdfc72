"""Choosing a published checkpoint: config.yaml's, or one that the user names. It needs no torch."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike

from posvc.backbones.vision_tower import refuse_pickles
from posvc.backbones.weights import needs_download
from posvc.downloads.hub_folder import CONFIG
from posvc.errors import PosvcError
from posvc.files import expand_home
from posvc.models.folder.layout import MANIFEST
from posvc.settings.backbones import BackboneSettings
from posvc.settings.experiments import Experiment, changed
from posvc.settings.load import default_experiment, load_config

Name = str | PathLike[str]

_HUB_NAME = re.compile(r"(\w[\w.-]*)/\w[\w.-]*", re.ASCII)


def is_checkpoint(name: Name) -> bool:
    """A folder of transformers' own, or owner/name where no such path has a beginning here."""
    path = expand_home(name)
    if os.path.isfile(path / CONFIG):  # noqa: PTH113 (Path's raises on an overlong name)
        return not (path / MANIFEST).exists()
    named = isinstance(name, str) and _HUB_NAME.fullmatch(name)
    return bool(named and not os.path.lexists(named[1]))


def untrained_experiment(
    models: Sequence[Name], frames: int | None, prompt: str | None, allow_download: bool
) -> Experiment | None:
    """The default one, with the checkpoint in `models` if there is one. None for model folders."""
    if models and not any(map(is_checkpoint, models)):
        if (frames, prompt) != (None, None):
            raise PosvcError(
                f"{models[0]} is taken for a trained model, which keeps the frames and prompt of "
                "its training. Leave out --frames and --prompt, or name a published checkpoint."
            )
        return None
    if len(models) > 1:
        raise PosvcError(
            f"{next(filter(is_checkpoint, models))} is no folder of a trained model, and only "
            "those form an ensemble. Check the path, or name one model."
        )
    experiment = default_experiment(load_config({}))
    asked: dict[str, object] = {} if frames is None else {"frames": frames}
    asked |= {} if prompt is None else {"prompt": prompt}
    (features,) = experiment.features
    if prompt is not None or any(name != features.backbone.model for name in models):
        asked["brevity"] = 1  # The usual one suits only the usual checkpoint and prompt.
    model = changed(experiment.model, asked, "option")
    assert features.frames
    steps = model.own_steps() or features.steps
    features = replace(features, steps=steps, frames=replace(features.frames, count=steps))
    if models:
        backbone = _backbone(models[0], features.backbone, allow_download)
        features = replace(features, backbone=backbone)
    return replace(experiment, model=model, features=(features,))


def _backbone(name: Name, usual: BackboneSettings, allow_download: bool) -> BackboneSettings:
    if (folder := expand_home(name)).is_dir():
        refuse_pickles(folder)
        return BackboneSettings(usual.type, str(name), str(folder.absolute()))
    backbone = BackboneSettings(usual.type, str(name))
    if not allow_download and backbone.model != usual.model and needs_download(backbone):
        raise PosvcError(
            f"There is no folder {name}, and no such model in the Hugging Face cache. Check the "
            "path, or to download it from the hub, add --allow-download (allow_download=True in "
            "Python)."
        )
    return backbone
