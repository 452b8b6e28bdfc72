"""A model's folder: weights, vocabulary and recipe, with no path to anything outside it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from posvc.errors import PosvcError
from posvc.files import atomic, read_versioned, write_versioned
from posvc.inference.features import ClipFeatures, Stream
from posvc.models.build import ModelSettings, build_model
from posvc.models.interface import CaptionModel
from posvc.settings.base import Count, Settings
from posvc.settings.training import Stage
from posvc.text.vocabulary import Vocabulary

WEIGHTS, VOCABULARY, RECIPE = "model.safetensors", "vocabulary.json", "recipe.json"
RECIPE_VERSION = 1


@dataclass(frozen=True)
class ModelRecipe(Settings):
    settings: ModelSettings
    stage: Stage
    seed: int
    max_words: Count
    streams: tuple[Stream, ...]
    provenance: Any

    def build(self, vocabulary: Vocabulary) -> CaptionModel:
        widths = [stream.width for stream in self.streams]
        return build_model(self.settings, widths, len(vocabulary))


@dataclass(frozen=True)
class TrainedModel:
    folder: Path
    model: CaptionModel
    vocabulary: Vocabulary
    recipe: ModelRecipe

    @property
    def device(self) -> torch.device:
        return next(self.model.parameters()).device

    def open_features(self, indexes: Sequence[Path]) -> ClipFeatures:
        features = ClipFeatures(indexes, self.model.reads)
        if _kinds(features.streams) != _kinds(self.recipe.streams):
            raise PosvcError(
                f"{self.folder} was trained on other features than {', '.join(map(str, indexes))}. "
                f"Use those that its {RECIPE} describes, in that order."
            )
        return features


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def save_model(
    folder: Path, weights: Mapping[str, Tensor], vocabulary: Vocabulary, recipe: ModelRecipe
) -> None:
    """The recipe is written last, so a folder that has one is whole."""
    (folder / RECIPE).unlink(missing_ok=True)
    with atomic(folder / WEIGHTS) as scratch:
        scratch.write_bytes(save({name: w.cpu().contiguous() for name, w in weights.items()}))
    vocabulary.save(folder / VOCABULARY)
    content = {field.name: getattr(recipe, field.name) for field in fields(recipe)}
    write_versioned(folder / RECIPE, "recipe", RECIPE_VERSION, content)


def read_weights(folder: Path) -> dict[str, Tensor]:
    try:
        return load_file(folder / WEIGHTS)
    except (OSError, SafetensorError) as error:
        raise PosvcError(
            f"Cannot read the weights {folder / WEIGHTS} ({error}). Copy the whole folder again."
        ) from error


def load_model(folder: Path) -> TrainedModel:
    """The model comes in evaluation mode, on a GPU if there is one."""
    recipe, vocabulary = _read_recipe(folder), Vocabulary.load(folder / VOCABULARY)
    model = recipe.build(vocabulary)
    try:
        model.load_state_dict(read_weights(folder))
    except RuntimeError as error:
        raise PosvcError(
            f"The weights in {folder} do not fit its {RECIPE} and {VOCABULARY}. "
            "Copy all three from one trained model."
        ) from error
    return TrainedModel(folder, model.eval().to(best_device()), vocabulary, recipe)


def load_models(folders: Sequence[Path]) -> list[TrainedModel]:
    """One captioner, or the members of an ensemble."""
    members = [load_model(folder) for folder in folders]
    first = members[0]
    for member in members:
        if member.recipe.stage == "pos":
            raise PosvcError(
                f"{member.folder} holds only a POS stage, which cannot caption. "
                "Use the folder of a finished experiment."
            )
        if (
            type(member.model) is not type(first.model)
            or member.vocabulary.words != first.vocabulary.words
            or _kinds(member.recipe.streams) != _kinds(first.recipe.streams)
        ):
            raise PosvcError(
                f"{first.folder} and {member.folder} cannot form an ensemble. "
                "Choose models of one kind, with one vocabulary and the same features."
            )
    return members


def _kinds(streams: Sequence[Stream]) -> list[tuple[int, Any]]:
    return [(stream.width, stream.recipe) for stream in streams]


def _read_recipe(folder: Path) -> ModelRecipe:
    from posvc.settings.parse import parse  # Training needs no pydantic.

    path = folder / RECIPE
    if not path.is_file():
        raise PosvcError(
            f"{folder} is not a model folder: it has no {RECIPE}. "
            "Name one such as results/<dataset>/models/<experiment>/seed-0."
        )
    content = read_versioned(path, "recipe", RECIPE_VERSION)
    data = {field.name: content.get(field.name) for field in fields(ModelRecipe)}
    try:
        return parse(ModelRecipe, data)
    except PosvcError as error:
        raise PosvcError(f"{path} is damaged. Copy the model folder again.\n{error}") from error
