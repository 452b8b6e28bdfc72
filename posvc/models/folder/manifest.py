"""An experiment's model folder: its trained runs, and all else that captioning a video needs."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from posvc.files import write_versioned
from posvc.models.folder.bundled import bundle
from posvc.models.folder.layout import (
    CARD,
    FAMILY_FILE,
    MANIFEST,
    RECIPE,
    VOCABULARY,
    WEIGHTS,
    copy_plain_files,
    read_record,
)
from posvc.models.folder.trained_on import TrainedOn
from posvc.settings.backbones import BackboneSettings
from posvc.settings.config import Members
from posvc.settings.search import SearchSettings

VERSION = 2


@dataclass(frozen=True)
class _Manifest:
    members: Members
    search: SearchSettings


def member_folders(folder: Path, count: int) -> list[Path]:
    return [folder] if count == 1 else [folder / f"member-{index}" for index in range(count)]


def files_of_model(run: Path) -> list[Path]:
    """Those that decide what a trained model says, or learns next."""
    return [run / name for name in (WEIGHTS, VOCABULARY, RECIPE, FAMILY_FILE)]


def publish(
    runs: Sequence[Path],
    search: SearchSettings,
    backbones: Mapping[str, BackboneSettings],
    folder: Path,
    trained_on: TrainedOn | None = None,
) -> None:
    """Several `runs` make an ensemble."""
    scratch = folder.with_name(f".{folder.name}.tmp")
    shutil.rmtree(scratch, ignore_errors=True)
    for run, target in zip(runs, member_folders(scratch, len(runs)), strict=True):
        copy_plain_files(run, target)
    for name, backbone in backbones.items():
        for source in filter(None, (backbone.weights_path, backbone.source_file)):
            bundle(source, scratch, name)
    if trained_on:
        trained_on.write(scratch)
    manifest = vars(_Manifest(len(runs), search))
    write_versioned(scratch / MANIFEST, "captioner", VERSION, manifest)
    shutil.rmtree(folder, ignore_errors=True)
    scratch.rename(folder)


def read_manifest(folder: Path) -> tuple[list[Path], SearchSettings]:
    """The folders of the members, and the search that the workflow used."""
    manifest = read_record(folder / MANIFEST, _Manifest, "captioner", VERSION)
    return member_folders(folder, manifest.members), manifest.search


def published_at(folder: Path) -> float:
    """In seconds since the epoch."""
    return (folder / MANIFEST).stat().st_mtime


def card_file(folder: Path) -> Path:
    return folder / CARD
