"""A model folder's own copies of its backbones' weights and code."""

import os
import shutil
from dataclasses import replace
from glob import glob
from pathlib import Path

from posvc.errors import PosvcError
from posvc.models.folder.layout import BACKBONES
from posvc.settings.backbones import RANDOM_WEIGHTS
from posvc.settings.video import FeatureRecipe


def with_bundled_files(recipe: FeatureRecipe, folder: Path) -> FeatureRecipe:
    """Point the recipe at the folder's own copies of weights and code."""
    backbone = recipe.backbone
    if backbone.weights and backbone.weights != RANDOM_WEIGHTS and not backbone.weights_url:
        backbone = replace(backbone, weights=_own_copy(folder, recipe.name, backbone.weights))
    elif backbone.takes_weights and backbone.weights != RANDOM_WEIGHTS:
        exported = _exported_weights(folder, recipe.name)
        backbone = replace(backbone, weights=exported or backbone.weights)
    source, _, name = str(backbone.model).rpartition(":")
    if source.endswith(".py"):
        backbone = replace(backbone, model=f"{_own_copy(folder, recipe.name, source)}:{name}")
    return replace(recipe, backbone=backbone)


def _exported_weights(folder: Path, backbone: str) -> str | None:
    """The copy of published weights that `posvc export` puts in, under whatever name they had."""
    held = glob("*", root_dir=_bundled(folder, backbone, Path()))  # noqa: PTH207 (it never raises)
    names = sorted(name for name in held if not name.endswith((".py", "__pycache__")))
    if len(names) > 1:
        raise PosvcError(
            f"{folder} holds both {names[0]} and {names[1]} as the weights of {backbone}. "
            "Remove what does not belong there, or export the model again."
        )
    return _own_copy(folder, backbone, f"./{names[0]}") if names else None


def _own_copy(folder: Path, backbone: str, written: str) -> str:
    """Of the path that a recipe names, only the last part counts."""
    # Path.expanduser would raise for the home of somebody who has no account here.
    path = _bundled(folder.absolute(), backbone, Path(os.path.expanduser(written)))  # noqa: PTH111
    try:
        whole = all(map(Path.is_file, path.iterdir() if path.is_dir() else [path]))
    except OSError:
        whole = False
    if not whole:
        raise PosvcError(
            f"{path} is missing, or holds something other than files. "
            "Copy the whole model folder again."
        )
    return str(path)


def _bundled(folder: Path, backbone: str, source: Path) -> Path:
    return folder / BACKBONES / backbone / source.name


def bundle(source: Path, folder: Path, backbone: str) -> None:
    """Put a backbone's weights or code into a model folder."""
    _copy(source, _bundled(folder, backbone, source))


def _copy(source: Path, target: Path) -> None:
    """Copies, since a link would change when the user overwrites the file."""
    if source.is_dir():
        for file in filter(Path.is_file, source.iterdir()):
            _copy(file, target / file.name)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
