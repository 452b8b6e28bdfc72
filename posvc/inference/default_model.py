"""The model that captions when none is named: config.yaml's, a checkpoint with nothing trained."""

from dataclasses import asdict
from pathlib import Path

from posvc.backbones.load import resolve_precision
from posvc.backbones.weights import fetch
from posvc.extraction.single import Extractor
from posvc.models.family import load_family
from posvc.models.folder.recipe import ModelRecipe, Stream
from posvc.models.folder.trained import TrainedModel, best_device, on_checkpoint
from posvc.settings.experiments import Experiment
from posvc.settings.search import SearchSettings
from posvc.text.vocabulary import Vocabulary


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
