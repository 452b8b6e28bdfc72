"""A trained model's recipe: its family, its settings and its features. Reading needs no torch."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from posvc.errors import PosvcError
from posvc.files import read_versioned, write_versioned
from posvc.models.family import Family, load_family
from posvc.settings.base import Count, Settings
from posvc.settings.families import BUILT_IN
from posvc.settings.training import Stage

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

T = TypeVar("T", bound="DataclassInstance")

RECIPE, FAMILY_FILE = "recipe.json", "family.py"
VERSION = 1
MAX_TEXT_MB = 64  # of each file in a model folder, but for weights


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


def read_record(path: Path, record: type[T], kind: str, version: int) -> T:
    """A JSON file that makes its folder a model folder, as the dataclass `record`."""
    from posvc.settings.parse import parse  # Training needs no pydantic.

    if not path.is_file():
        raise PosvcError(
            f"{path.parent} is not a model folder: it has no {path.name}. "
            "Name one such as results/<dataset>/models/<experiment>/seed-0."
        )
    check_file(path)
    content = read_versioned(path, kind, version)
    try:
        return parse(record, {f.name: content[f.name] for f in fields(record) if f.name in content})
    except PosvcError as error:
        raise damaged(path, error) from error


def stored_family(folder: Path, *, trust_code: bool) -> Family[Any]:
    """The family of the model in `folder`. A user's own is code, and runs only on trust."""
    recipe = read_recipe(folder)
    if recipe.own_family:
        if not trust_code:
            raise PosvcError(
                f"{folder} needs its own model family, {FAMILY_FILE}, which is code. "
                "If you trust it, add --trust-code (trust_code=True in Python)."
            )
        return load_family(str(folder / FAMILY_FILE))
    name = str(recipe.settings.get("type"))
    if name not in BUILT_IN:
        raise PosvcError(
            f"{folder / RECIPE} names the model family {name[:50]!r}, and this posvc has "
            f"{', '.join(BUILT_IN)}. Upgrade posvc, or copy the model folder again."
        )
    return load_family(BUILT_IN[name])


def check_file(path: Path) -> None:
    """Before a text file of a model folder is read. A pipe or a device would never end."""
    if not path.is_file():
        raise PosvcError(f"There is no file {path}. Copy the whole model folder again.")
    if path.stat().st_size > MAX_TEXT_MB * 2**20:
        raise damaged(path, f"It is past the limit of {MAX_TEXT_MB} MB.")


def damaged(path: Path, fault: object) -> PosvcError:
    return PosvcError(f"{path} is damaged. Copy the model folder again.\n{fault}")
