"""From model folders to networks and their backbones, with the user's consent where it is due."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from posvc.backbones.weights import fetch, needs_download
from posvc.errors import PosvcError
from posvc.extraction.single import Extractor
from posvc.inference.captions import caption_videos
from posvc.models.batch import Videos
from posvc.models.folder.checks import check_run
from posvc.models.folder.manifest import read_manifest, with_bundled_files
from posvc.models.folder.recipe import Stream, damaged, stored_family
from posvc.models.folder.trained import WEIGHTS, TrainedModel, load_models
from posvc.settings.backbones import BackboneSettings
from posvc.settings.load import load_config
from posvc.settings.search import SearchSettings
from posvc.settings.video import FeatureRecipe


def load_folders(
    folders: Sequence[Path], trust_code: bool, allow_download: bool
) -> tuple[list[TrainedModel], list[Extractor], SearchSettings]:
    """The first folder gives the backbones and the search."""
    manifests = [read_manifest(folder) for folder in folders]
    runs = [run for members, _ in manifests for run in members]
    features, *_ = [check_run(run) for run in runs]
    features = [with_bundled_files(recipe, folders[0]) for recipe in features]
    for recipe in features:
        _check_consent(recipe.backbone, folders[0], trust_code, allow_download)
    if (first := stored_family(runs[0], trust_code=trust_code)).pretrained_with:
        first.check_backbone(features[0].backbone, str(folders[0]))
        fetch(features[0].backbone)  # which holds the rest of the model too
    members = load_models(runs, trust_code=trust_code)
    for member in members:
        _try_out(member)
    streams = zip(features, members[0].recipe.streams, strict=True)
    return members, [_extractor(recipe, stream) for recipe, stream in streams], manifests[0][1]


def _try_out(trained: TrainedModel) -> None:
    """Write one word. Weights of the right shapes can still be NaN, or indices out of range."""
    widths = [stream.width for stream in trained.recipe.streams]
    is_map = trained.family.reads == "map"
    streams = [np.zeros((width, 2, 2) if is_map else (1, width)) for width in widths]
    video = Videos.of([streams]).to(trained.device)
    try:
        caption_videos([trained.model], trained.vocabulary, video, SearchSettings(1, 1))
    except (PosvcError, IndexError, RuntimeError) as error:
        raise damaged(trained.folder / WEIGHTS, error) from error


def _extractor(recipe: FeatureRecipe, stream: Stream) -> Extractor:
    fetch(recipe.backbone)
    producer = dict(stream.producer)
    if recipe.backbone.source_file:  # The weights' name begins with where this file then was.
        then, now = stream.recipe["backbone"]["model"], str(recipe.backbone.model)
        producer["weights"] = str(producer.get("weights")).replace(f"{then} (", f"{now} (", 1)
    return Extractor(recipe, producer)


def _check_consent(
    backbone: BackboneSettings, folder: Path, trust_code: bool, allow_download: bool
) -> None:
    if backbone.type == "custom" and not trust_code:
        raise PosvcError(
            f"{folder} needs the custom backbone {backbone.model}, which is code. "
            "If you trust it, add --trust-code (trust_code=True in Python)."
        )
    if needs_download(backbone) and not allow_download and not _shipped(backbone):
        source = backbone.weights_url or f"the {backbone.type} model {backbone.model}"
        raise PosvcError(
            f"{folder} needs a download that it chose itself: {source}. "
            "If you agree, add --allow-download (allow_download=True in Python)."
        )


def _shipped(backbone: BackboneSettings) -> bool:
    """Whether its weights are the published ones of a network in posvc's own config.yaml."""
    networks = {(each.type, each.model) for each in load_config({}).backbones.values()}
    return not backbone.weights_url and (backbone.type, backbone.model) in networks
