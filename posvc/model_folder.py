"""An experiment's model folder: its trained runs, and all else that captioning a video needs."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from posvc.errors import PosvcError
from posvc.files import read_versioned, write_versioned
from posvc.models.recipe import FAMILY_FILE
from posvc.settings.backbones import BackboneSettings
from posvc.settings.features import FeatureRecipe
from posvc.settings.parse import parse
from posvc.settings.search import SearchSettings

MANIFEST = "captioner.json"
VERSION = 1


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
            _bundle(source, _bundled(scratch, name, source))
    manifest = {"members": len(members), "search": search}
    write_versioned(scratch / MANIFEST, "captioner", VERSION, manifest)
    shutil.rmtree(folder, ignore_errors=True)
    scratch.rename(folder)


def read_manifest(folder: Path) -> tuple[list[Path], SearchSettings]:
    """The folders of the members, and the search that the workflow used."""
    path = folder / MANIFEST
    if not path.is_file():
        raise PosvcError(
            f"{folder} is not a model folder: it has no {MANIFEST}. "
            "Name one such as results/<dataset>/models/<experiment>/seed-0."
        )
    manifest = read_versioned(path, "captioner", VERSION)
    count = parse(int, manifest.get("members"), f"{path}: members")
    search = parse(SearchSettings, manifest.get("search"), f"{path}: search")
    return member_folders(folder, count), search


def with_bundled_files(recipe: FeatureRecipe, folder: Path) -> FeatureRecipe:
    """Point the recipe at the folder's own copies of local weights and code."""
    backbone = recipe.backbone
    if backbone.weights_path:
        weights = _bundled(folder, recipe.name, backbone.weights_path)
        backbone = replace(backbone, weights=str(weights))
    if backbone.source_file:
        source = _bundled(folder, recipe.name, backbone.source_file)
        backbone = replace(backbone, model=f"{source}:{str(backbone.model).rpartition(':')[2]}")
    return replace(recipe, backbone=backbone)


def _bundled(folder: Path, backbone: str, source: Path) -> Path:
    return folder / "backbones" / backbone / source.name


def _bundle(source: Path, target: Path) -> None:
    if source.is_dir():
        for file in filter(Path.is_file, source.iterdir()):
            _bundle(file, target / file.name)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source.resolve(), target)  # dozens of experiments then share one copy
    except OSError:
        shutil.copyfile(source, target)
