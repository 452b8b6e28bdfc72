"""From model folders or a checkpoint to networks and their backbones, with consent where due."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from posvc.backbones.load import resolve_precision
from posvc.backbones.weights import fetch, needs_download
from posvc.errors import PosvcError
from posvc.extraction.single import Extractor
from posvc.inference.captions import caption_videos
from posvc.models.batch import Videos
from posvc.models.family import load_family
from posvc.models.folder.bundled import with_bundled_files
from posvc.models.folder.checks import check_run
from posvc.models.folder.consent import Consent
from posvc.models.folder.manifest import read_manifest
from posvc.models.folder.recipe import ModelRecipe, Stream, stored_family
from posvc.models.folder.trained import (
    TrainedModel,
    best_device,
    damaged_weights,
    load_models,
    on_checkpoint,
)
from posvc.settings.experiments import Experiment
from posvc.settings.load import load_config
from posvc.settings.search import SearchSettings
from posvc.settings.video import FeatureRecipe
from posvc.text.vocabulary import Vocabulary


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


def load_untrained(
    experiment: Experiment,
) -> tuple[list[TrainedModel], list[Extractor], SearchSettings]:
    """What `load_folders` would give for the experiment's folder, with no dataset and no run."""
    (features,), settings, search = experiment.features, experiment.model, experiment.search
    fetch(features.backbone)
    producer = {"precision": resolve_precision(features.precision)}
    extractor = Extractor(features, producer)
    assert extractor.width, "the backbone of a pretrained family knows its width"
    streams = (Stream(extractor.width, asdict(features), producer),)
    family = on_checkpoint(load_family(experiment.family_code), streams)
    vocabulary = family.tokenizer(settings, Vocabulary((), {}, {}))
    model = family.build(settings, [extractor.width], len(vocabulary)).eval().to(best_device())
    recipe = ModelRecipe(asdict(settings), "xe", 0, search.max_words, streams, {})
    trained = TrainedModel(Path(experiment.name), recipe, family, settings, vocabulary, model)
    return [trained], [extractor], search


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
