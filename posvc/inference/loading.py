"""From model folders to networks and their backbones, with the user's consent where it is due."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from posvc.backbones.weights import fetch, needs_download
from posvc.errors import PosvcError
from posvc.extraction.single import Extractor
from posvc.inference.captions import caption_videos
from posvc.models.batch import Videos
from posvc.models.folder.bundled import with_bundled_files
from posvc.models.folder.checks import check_run
from posvc.models.folder.consent import Consent
from posvc.models.folder.manifest import read_manifest
from posvc.models.folder.recipe import Stream, stored_family
from posvc.models.folder.trained import TrainedModel, damaged_weights, load_models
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
    consent = Consent(trust_code, allow_download)
    for backbone in (recipe.backbone for recipe in features):
        consent.check_backbone(folders[0], backbone)
        if needs_download(backbone):
            consent.check_download(folders[0], backbone, load_config({}).backbones.values())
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
        raise damaged_weights(trained.folder, error) from error


def _extractor(recipe: FeatureRecipe, stream: Stream) -> Extractor:
    fetch(recipe.backbone)
    producer = dict(stream.producer)
    if recipe.backbone.source_file:  # The weights' name begins with where this file then was.
        then, now = stream.recipe["backbone"]["model"], str(recipe.backbone.model)
        producer["weights"] = str(producer.get("weights")).replace(f"{then} (", f"{now} (", 1)
    return Extractor(recipe, producer)
