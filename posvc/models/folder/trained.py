"""A model's folder: weights, vocabulary and recipe, with no path to anything outside it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from posvc.backbones.weights import find_weights
from posvc.errors import PosvcError
from posvc.files import atomic
from posvc.machine.gpus import gpu_works
from posvc.models.family import Family, ModelSettings, Pretrained
from posvc.models.features import FeatureStreams, feature_kind
from posvc.models.folder.bundled import with_bundled_files
from posvc.models.folder.layout import FAMILY_FILE, MANIFEST, RECIPE, VOCABULARY, WEIGHTS, damaged
from posvc.models.folder.recipe import (
    ModelRecipe,
    Stream,
    damaged_recipe,
    read_recipe,
    read_vocabulary,
    stored_family,
    write_recipe,
)
from posvc.models.interface import CaptionModel, device_of
from posvc.settings.video import FeatureRecipe
from posvc.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class StoredModel:
    """All of a model's folder but the weights."""

    folder: Path
    recipe: ModelRecipe
    family: Family[Any]
    settings: ModelSettings
    vocabulary: Vocabulary

    @staticmethod
    def read(folder: Path, *, trust_code: bool) -> "StoredModel":
        recipe, family = read_recipe(folder), stored_family(folder, trust_code=trust_code)
        try:
            settings = family.read_settings(recipe.settings, "settings")
            settings.check_streams(len(recipe.streams))
        except PosvcError as error:
            raise damaged_recipe(folder, error) from error
        family = on_checkpoint(family, recipe.streams, folder)
        vocabulary = family.tokenizer(settings, read_vocabulary(folder))
        return StoredModel(folder, recipe, family, settings, vocabulary)

    def build(self) -> CaptionModel:
        widths = [stream.width for stream in self.recipe.streams]
        return self.family.build(self.settings, widths, len(self.vocabulary))


@dataclass(frozen=True)
class TrainedModel(StoredModel):
    model: CaptionModel

    @property
    def device(self) -> torch.device:
        return device_of(self.model)

    def open_features(self, indexes: Sequence[Path]) -> FeatureStreams:
        features = FeatureStreams(indexes, self.family.reads)
        if _kinds(features.streams) != _kinds(self.recipe.streams):
            raise PosvcError(
                f"{self.folder} was trained on other features than {', '.join(map(str, indexes))}. "
                f"Use those that its {RECIPE} describes, from the same weights and in that order."
            )
        return features


def on_checkpoint(
    family: Family[Any], streams: Sequence[Stream], folder: Path | None = None
) -> Family[Any]:
    """Give a pretrained family its checkpoint: the model `folder`'s own copy, if one is due."""
    if not family.pretrained_with:
        return family
    from posvc.settings.parse import parse  # Other families train with no pydantic.

    recipe = parse(FeatureRecipe, streams[0].recipe, "streams.0.recipe")
    family.check_backbone(recipe.backbone, str(folder or recipe.name))
    # An ensemble's members lie one level down, and a folder under runs/ has no copies.
    homes = (folder, folder.parent) if folder else ()
    if home := next((each for each in homes if (each / MANIFEST).exists()), None):
        recipe = with_bundled_files(recipe, home)
    weights = find_weights(recipe.backbone)
    assert weights, "a checkpoint has weights"
    return family.on(Pretrained(recipe.backbone, weights))


def best_device() -> torch.device:
    return torch.device("cuda" if gpu_works() else "cpu")


def save_model(
    folder: Path,
    weights: Mapping[str, Tensor],
    vocabulary: Vocabulary,
    recipe: ModelRecipe,
    family_source: bytes | None,
) -> None:
    """The recipe is written last, so a folder that has one is whole."""
    (folder / RECIPE).unlink(missing_ok=True)
    with atomic(folder / WEIGHTS) as scratch:
        scratch.write_bytes(save({name: w.cpu().contiguous() for name, w in weights.items()}))
    vocabulary.save(folder / VOCABULARY)
    if family_source is not None:
        with atomic(folder / FAMILY_FILE) as scratch:
            scratch.write_bytes(family_source)
    write_recipe(folder, recipe)


def read_weights(folder: Path) -> dict[str, Tensor]:
    try:
        return load_file(folder / WEIGHTS)
    except (OSError, SafetensorError) as error:
        raise unreadable(folder, error) from error


def unreadable(folder: Path, reason: object) -> PosvcError:
    return PosvcError(
        f"Cannot read the weights {folder / WEIGHTS} ({reason}). Copy the whole folder again."
    )


def damaged_weights(folder: Path, fault: object) -> PosvcError:
    return damaged(folder / WEIGHTS, fault)


def misfit(folder: Path) -> PosvcError:
    return PosvcError(
        f"The weights in {folder} do not fit its {RECIPE} and {VOCABULARY}. "
        "Copy all three from one trained model."
    )


def load_model(folder: Path, *, trust_code: bool = False) -> TrainedModel:
    """The model comes in evaluation mode, on a GPU if there is one."""
    stored = StoredModel.read(folder, trust_code=trust_code)
    model = stored.build()
    try:
        model.load_state_dict(read_weights(folder))
    except RuntimeError as error:
        raise misfit(folder) from error
    return TrainedModel(**vars(stored), model=model.eval().to(best_device()))


def load_models(folders: Sequence[Path], *, trust_code: bool = False) -> list[TrainedModel]:
    """One captioner, or the members of an ensemble."""
    members = [load_model(folder, trust_code=trust_code) for folder in folders]
    first = members[0]
    for member in members:
        if member.recipe.stage == "pos":
            raise PosvcError(
                f"{member.folder} holds only a POS stage, which cannot caption. "
                "Use the folder of a finished experiment."
            )
        if (
            member.family != first.family
            or member.vocabulary.words != first.vocabulary.words
            or _kinds(member.recipe.streams) != _kinds(first.recipe.streams)
        ):
            raise PosvcError(
                f"{first.folder} and {member.folder} cannot form an ensemble. "
                "Choose models of one family, with one vocabulary and the same features."
            )
    return members


def _kinds(streams: Sequence[Stream]) -> list[tuple[int, Any]]:
    return [(stream.width, feature_kind(stream)) for stream in streams]
