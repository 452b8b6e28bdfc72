"""The files of a model folder, and the care with which any of them is read or copied."""

import shutil
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from posvc.errors import PosvcError
from posvc.files import read_versioned

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

T = TypeVar("T", bound="DataclassInstance")

# Of each trained run:
WEIGHTS = "model.safetensors"
VOCABULARY = "vocabulary.json"
RECIPE = "recipe.json"
HISTORY = "history.json"
RUN_FILES = (WEIGHTS, VOCABULARY, RECIPE, HISTORY)
FAMILY_FILE = "family.py"
# Of the whole model:
MANIFEST = "captioner.json"
TRAINED_ON = "trained-on.json"
BACKBONES = "backbones"
CARD = "README.md"

MAX_TEXT_MB = 64  # of each file, but for weights


def read_record(path: Path, record: type[T], kind: str, version: int) -> T:
    """A JSON file that makes its folder a model folder, as the dataclass `record`.

    Version 1 lacks some keys, and holds null for others. Parsing gives both their defaults.
    """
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


def check_file(path: Path) -> None:
    """Before a text file is read. A pipe or a device would never end."""
    if not path.is_file():
        raise PosvcError(f"There is no file {path}. Copy the whole model folder again.")
    if path.stat().st_size > MAX_TEXT_MB * 2**20:
        raise damaged(path, f"It is past the limit of {MAX_TEXT_MB} MB.")


def damaged(path: Path, fault: object) -> PosvcError:
    return PosvcError(f"{path} is damaged. Copy the model folder again.\n{fault}")


def copy_plain_files(source: Path, target: Path) -> None:
    """All that a run has, but for folders and the hidden files of unfinished writes."""
    target.mkdir(parents=True, exist_ok=True)
    for file in source.iterdir():
        if file.is_file() and not file.name.startswith("."):
            shutil.copyfile(file, target / file.name)
