"""Stored results that are missing here, but lie whole under another name."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from posvc.models.folder.layout import RECIPE
from posvc.plan.dataset import Dataset
from posvc.store.damage import was_set_aside
from posvc.upkeep.migration import OldResults


def find_twins(datasets: Mapping[str, Dataset]) -> dict[Path, Path]:
    """By each file of a result that is not whole. Twins are another dataset's, or release 0.2's."""
    twins: dict[Path, Path] = {}
    for dataset in datasets.values():
        old, home = OldResults(dataset), dataset.folder
        folders = sorted(home.parent.glob("*/"))
        for result in dataset.stored:
            if not (result.exists() or any(map(was_set_aside, result.files))):
                alike = ([f / file.relative_to(home) for file in result.files] for f in folders)
                found = next((files for files in alike if all(map(Path.exists, files))), None)
                twins |= dict(zip(result.files, found or old.files_of(result), strict=False))
    return twins


def companions(twin: Path) -> list[Path]:
    """A run's files that no rule declares go with its recipe: its curves, and a user's family."""
    if twin.name != RECIPE:
        return []
    return [*twin.parent.glob("tensorboard"), *twin.parent.glob("*.py")]


def any_of(names: Iterable[object]) -> str:
    """A wildcard's constraint."""
    return f"(?:{'|'.join(re.escape(str(name)) for name in names) or '(?!)'})"
