"""Experiments that rest on work from outside the run: a model folder, or a file of predictions."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from posvc.errors import PosvcError
from posvc.files import expand_home
from posvc.settings.config import Config, DatasetSettings, ExperimentDefinition
from posvc.settings.experiments import (
    Experiment,
    FinishedModel,
    Predictions,
    changed,
    stages_of,
    whole_definition,
    with_defaults,
)
from posvc.settings.families import import_family
from posvc.settings.video import FeatureRecipe

# The layers above this one know a model folder's files: see posvc.models.folder.finished.
OpenModel = Callable[[Path, ExperimentDefinition, Config], FinishedModel]

_TRAINING_KEYS = ("architecture", "training", "scst", "members", "start_from")
# For each key that names outside work, the keys that would have no effect beside it.
_EXCLUDES = {
    "predictions": (*_TRAINING_KEYS, "model_folder", "model", "streams", "search"),
    "model_folder": _TRAINING_KEYS,
    "start_from": (),
}


def outside_key(definition: ExperimentDefinition) -> str | None:
    return next((key for key in _EXCLUDES if getattr(definition, key) is not None), None)


def resolve_outside(
    name: str, config: Config, dataset: DatasetSettings, open_model: OpenModel | None
) -> Experiment | Predictions:
    where, definition = f"experiment_definitions.{name}", whole_definition(name, config)
    key = outside_key(definition)
    assert key
    if idle := [other for other in _EXCLUDES[key] if getattr(definition, other)]:
        raise PosvcError(
            f"{where} has '{key}', so nothing is trained, and it takes no {' or '.join(idle)}. "
            "Remove that, or the 'like' that brings it."
        )
    if definition.predictions is not None:
        return _predictions(name, definition, dataset)
    assert open_model, "load_studies needs open_model for an experiment with a model folder"
    folder = _existing(getattr(definition, key), os.path.isdir, "folder", f"{where}.{key}")
    return _with_model(name, definition, dataset, open_model(folder, definition, config))


def _predictions(
    name: str, definition: ExperimentDefinition, dataset: DatasetSettings
) -> Predictions:
    where, named = f"experiment_definitions.{name}.predictions", definition.predictions
    files = named if isinstance(named, dict) else {dataset.table_split: named}
    if dataset.table_split not in files:
        raise PosvcError(
            f"{where} has no file for the {dataset.table_split} split, which the tables show. "
            "Add one, or change the dataset's 'splits'."
        )
    used = {split: file for split, file in files.items() if file and split in dataset.splits}
    found: dict[str, Path] = {s: _existing(used[s], os.path.isfile, "file", where) for s in used}
    return Predictions(name, found, bool(definition.partial))


def _with_model(
    name: str, definition: ExperimentDefinition, dataset: DatasetSettings, source: FinishedModel
) -> Experiment:
    """The folder decides the family, its sizes and its features, whatever the dataset's are."""
    where = f"experiment_definitions.{name}"
    if definition.model and definition.model != source.model.type:
        raise PosvcError(
            f"{where} is of the family {definition.model}, and {source.folder} of "
            f"{source.model.type}. Remove 'model' or 'like', since the folder says what it is."
        )
    model = changed(source.model, definition.architecture, f"{where}.architecture")
    model.check_streams(len(source.features))
    if model.own_steps() != source.model.own_steps():
        raise PosvcError(
            f"{source.folder} reads {source.model.own_steps()} frames of a clip, and so will a "
            f"model that starts from it. Remove that change from {where}.architecture."
        )
    as_it_is = Experiment(
        name=name,
        family=source.family,
        family_code=source.family_code,
        model=model,
        features=tuple(_on_this_hardware(recipe, dataset) for recipe in source.features),
        stages=(),
        search=changed(source.search, definition.search, f"{where}.search"),
        members=len(source.runs),
        source=source,
    )
    if definition.model_folder:
        return as_it_is
    if len(source.runs) > 1:
        raise PosvcError(f"{source.folder} is an ensemble. Give {where}.start_from a single model.")
    dataset = with_defaults(dataset, definition, where)
    trains_like = import_family(source.family_code).trains_like
    training = dataset.training.get(source.family) or dataset.training.get(trains_like or "")
    if training is None:
        raise PosvcError(
            f"Nothing says how to train the family of {source.folder}. Name its file as "
            f"families.{source.model.type}, and give it settings under the dataset's 'training'."
        )
    return replace(
        as_it_is,
        stages=stages_of(name, definition, model, training),
        search=changed(dataset.search, definition.search, f"{where}.search"),
        members=definition.members or 1,
    )


def _on_this_hardware(recipe: FeatureRecipe, dataset: DatasetSettings) -> FeatureRecipe:
    """Every precision and flow backend gives like features, and the model's may be absent here."""
    flow = recipe.flow and replace(recipe.flow, backend=dataset.flow.backend)
    return replace(recipe, precision=dataset.precision, flow=flow)


def _existing(path: Path, exists: Callable[[Path], bool], what: str, where: str) -> Path:
    """`exists` is from os.path, since Path's raises for an overlong name."""
    path = expand_home(path)
    if not exists(path):
        raise PosvcError(f"There is no {what} {path}. Make it first, or correct {where}.")
    return path
