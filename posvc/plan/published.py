"""Whether a result may be set against a published one."""

from collections import Counter
from dataclasses import replace
from functools import cache

from posvc.datasets.contents import Contents
from posvc.settings.config import Config
from posvc.settings.experiments import resolve_experiment
from posvc.settings.features import FeatureRecipe
from posvc.settings.load import Study, dataset_settings, load_config

# Training and validation clips are counted together, since ActivityNet's are divided by us.
CLIPS = {"msvd": (1300, 670), "msrvtt": (7010, 2990), "activitynet": (37417, 17505)}


def as_published(study: Study, contents: Contents, experiment: str) -> bool:
    """The whole dataset, its test split, and the backbones that the paper used for this row."""
    kind, defaults = study.settings.format, _defaults()
    if study.settings.table_split != "test" or experiment not in defaults.experiment_definitions:
        return False
    splits = Counter(clip.split for clip in contents.clips)
    if CLIPS.get(kind) != (splits["train"] + splits["val"], splits["test"]):
        return False
    papers = resolve_experiment(experiment, defaults, dataset_settings(kind, defaults))
    ours = study.experiments[experiment]
    return [_essence(r) for r in ours.features] == [_essence(r) for r in papers.features]


@cache
def _defaults() -> Config:
    return load_config({})


def _essence(recipe: FeatureRecipe) -> object:
    """Where the weights lie, and the hardware's choices, do not make another backbone."""
    backbone = recipe.backbone
    flow = recipe.flow and replace(recipe.flow, backend="auto")
    network = backbone.type, backbone.model, backbone.inputs, backbone.weights == "random"
    return network, recipe.steps, recipe.grid, recipe.frames, flow
