"""A trained model's family, settings, features and words. Reading needs no torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from posvc.errors import PosvcError
from posvc.files import write_versioned
from posvc.models.family import Family, load_family
from posvc.models.folder.consent import Consent
from posvc.models.folder.layout import FAMILY_FILE, RECIPE, VOCABULARY, damaged, read_record
from posvc.settings.base import Count, Settings
from posvc.settings.families import BUILT_IN
from posvc.settings.training import Stage
from posvc.text.vocabulary import Vocabulary

VERSION = 2


@dataclass(frozen=True)
class Stream:
    """One backbone's features: their channels, and how to make more of them."""

    width: Count
    recipe: dict[str, Any]
    producer: dict[str, Any]


@dataclass(frozen=True)
class ModelRecipe(Settings):
    settings: dict[str, Any]  # for the family's `read_settings`
    stage: Stage
    seed: int
    max_words: Count
    streams: tuple[Stream, ...]
    provenance: Any
    own_family: bool = False  # the family is a user's, and the folder holds it as FAMILY_FILE


def write_recipe(folder: Path, recipe: ModelRecipe) -> None:
    write_versioned(folder / RECIPE, "recipe", VERSION, vars(recipe))


def read_recipe(folder: Path) -> ModelRecipe:
    return read_record(folder / RECIPE, ModelRecipe, "recipe", VERSION)


def damaged_recipe(folder: Path, fault: object) -> PosvcError:
    return damaged(folder / RECIPE, fault)


def read_vocabulary(folder: Path) -> Vocabulary:
    return Vocabulary.load(folder / VOCABULARY)


def stored_family(folder: Path, *, trust_code: bool) -> Family[Any]:
    """The family of the model in `folder`. A user's own is code, and runs only on trust."""
    recipe = read_recipe(folder)
    if recipe.own_family:
        Consent(trust_code).check_family(folder)
        return load_family(str(folder / FAMILY_FILE))
    name = str(recipe.settings.get("type"))
    if name not in BUILT_IN:
        raise PosvcError(
            f"{folder / RECIPE} names the model family {name[:50]!r}, and this posvc has "
            f"{', '.join(BUILT_IN)}. Upgrade posvc, or copy the model folder again."
        )
    return load_family(BUILT_IN[name])
