"""An experiment's model folder: its trained runs, and all else that captioning a video needs."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from glob import glob
from pathlib import Path

from posvc.errors import PosvcError
from posvc.files import write_versioned
from posvc.models.folder.recipe import FAMILY_FILE, read_record
from posvc.settings.backbones import RANDOM_WEIGHTS, BackboneSettings
from posvc.settings.config import Members
from posvc.settings.search import SearchSettings
from posvc.settings.video import FeatureRecipe

MANIFEST = "captioner.json"
VERSION = 1


@dataclass(frozen=True)
class _Manifest:
    members: Members
    search: SearchSettings


def member_folders(folder: Path, count: int) -> list[Path]:
    return [folder] if count == 1 else [folder / f"member-{index}" for index in range(count)]


def publish(
    members: Sequence[Sequence[Path]],
    search: SearchSettings,
    backbones: Mapping[str, BackboneSettings],
    folder: Path,
) -> None:
    """`members` lists the files of each run; several runs make an ensemble."""
    scratch = folder.with_name(f".{folder.name}.tmp")
    shutil.rmtree(scratch, ignore_errors=True)
    for files, target in zip(members, member_folders(scratch, len(members)), strict=True):
        target.mkdir(parents=True)
        family = files[0].with_name(FAMILY_FILE)
        for file in [*files, family] if family.exists() else files:
            shutil.copyfile(file, target / file.name)
    for name, backbone in backbones.items():
        for source in filter(None, (backbone.weights_path, backbone.source_file)):
            bundle(source, scratch, name)
    manifest = vars(_Manifest(len(members), search))
    write_versioned(scratch / MANIFEST, "captioner", VERSION, manifest)
    shutil.rmtree(folder, ignore_errors=True)
    scratch.rename(folder)


def read_manifest(folder: Path) -> tuple[list[Path], SearchSettings]:
    """The folders of the members, and the search that the workflow used."""
    manifest = read_record(folder / MANIFEST, _Manifest, "captioner", VERSION)
    return member_folders(folder, manifest.members), manifest.search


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
    return folder / "backbones" / backbone / source.name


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
