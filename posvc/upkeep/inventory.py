"""What a results folder stores, and which of it the config selects."""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from posvc.datasets.feature_files import stored_files
from posvc.errors import PosvcError
from posvc.models.folder.history import read_history
from posvc.models.folder.recipe import read_recipe
from posvc.plan.dataset import Dataset
from posvc.settings.config import Config
from posvc.store import hdf5
from posvc.upkeep.twins import find_twins

MOST_DIFFERENCES = 4


@dataclass
class Item:
    """A training run, a file of tags, or those shards of one folder that are alike in selection."""

    name: str  # its path in the dataset's folder
    paths: list[Path]
    selected: bool
    kin: str = ""  # siblings have the same
    settings: dict[str, Any] = field(default_factory=dict)
    score: str = ""
    remark: str = ""

    @property
    def files(self) -> list[Path]:
        return [f for path in self.paths for f in (path, *path.rglob("*")) if f.is_file()]

    @property
    def size(self) -> int:
        """A file with two names, as an upgrade leaves it, counts once."""
        return sum({s.st_ino: s.st_size for s in map(Path.stat, self.files)}.values())

    @property
    def size_alone(self) -> int:
        """What deleting it frees. A linked file lives on under its other name."""
        return sum(s.st_size for s in map(Path.stat, self.files) if s.st_nlink == 1)

    @property
    def date(self) -> float:
        return max((file.stat().st_mtime for file in self.files), default=0)

    def delete(self) -> None:
        for path in self.paths:
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            with suppress(OSError):  # It holds more.
                path.parent.rmdir()


def inventory(folder: Path, dataset: Dataset | None, config: Config) -> list[Item]:
    """`dataset` is None if the config does not select the one in `folder`."""
    saved = (backbone.path for backbone in config.backbones.values() if backbone.path)
    imported = {file.resolve() for path in saved for file in stored_files(path)}
    wanted = {shard for shard in folder.glob("features/*/*.h5") if shard.resolve() in imported}
    wanted |= _wanted(dataset) if dataset else set()
    wanted |= {file.parent for file in wanted}
    items = [*_shards(folder, wanted), *_runs(folder, wanted)]
    for path in sorted(folder.glob("text/**/tagged*.json")):
        items.append(Item(str(path.relative_to(folder)), [path], path in wanted))
    for path in sorted(folder.rglob(".*.damaged")):
        items.append(Item(str(path.relative_to(folder)), [path], False, remark="set aside"))
    siblings = defaultdict(list)
    for item in items:
        siblings[item.kin].append(item)
    for item in items:
        item.remark = item.remark or (_set_apart(item, siblings[item.kin]) if item.kin else "")
    return items


def _wanted(dataset: Dataset) -> set[Path]:
    """The selected files, and what a missing one may be linked or copied from."""
    files = {file for result in dataset.stored for file in result.files}
    files |= set(find_twins({dataset.name: dataset}).values())
    shards = [result for result in dataset.stored if "shard" in result.wildcards]
    if any(shard.rule == "extract" and not shard.exists() for shard in shards):
        for variant in {shard.files[0].parent for shard in shards}:
            files |= set(variant.parent.glob(f"{variant.name.rpartition('-')[0]}-*/*.h5"))
    return files


def _shards(folder: Path, wanted: set[Path]) -> Iterator[Item]:
    for store in ("frames", "flow", "features"):
        for variant in sorted(folder.glob(f"{store}/*/")):
            name, shards = f"{store}/{variant.name}", sorted(variant.glob("*.h5"))
            about: dict[str, Any] = {"kin": name.rpartition("-")[0]}
            with suppress(PosvcError, IndexError, KeyError), hdf5.open_file(shards[0]) as file:
                about["settings"] = _flat(json.loads(file.attrs["settings"]))
            if variant not in wanted:
                if any(variant.glob("*.h5")) or any(variant.glob(".*.parts")):
                    yield Item(name, [variant], False, **about)
                continue
            if current := [shard for shard in shards if shard in wanted]:
                yield Item(name, current, True, **about)
            if spare := [shard for shard in shards if shard not in wanted]:
                yield Item(
                    name, spare, False, remark="shards of other videos or code, or old names"
                )


def _runs(folder: Path, wanted: set[Path]) -> Iterator[Item]:
    for run in sorted(folder.glob("runs/*/*/seed-*/")):
        name = str(run.relative_to(folder))
        item = Item(name, [run], run in wanted, kin=name.rpartition("/")[0].rpartition("-")[0])
        try:
            recipe, stages = read_recipe(run), read_history(run)
            streams = " ".join(stream.recipe["name"] for stream in recipe.streams)
            earlier = {stage["stage"]: stage["training"] for stage in stages[:-1]}
            item.settings = _flat({**recipe.settings, **(stages[-1]["training"] or {}), **earlier})
            item.settings["streams"] = streams
            for point in (p for p in stages[-1]["points"] if p["step"] == stages[-1]["best_step"]):
                item.score = f"{point['score']:.3g} {stages[-1]['metric']}"
        except (PosvcError, LookupError):
            item.kin, item.remark = "", "unfinished"
        yield item


def _set_apart(item: Item, siblings: Sequence[Item]) -> str:
    """Another seed of the same run is no sibling."""
    others = [each for each in siblings if _identity(each) != _identity(item)]
    keys = [k for k, v in item.settings.items() if any(o.settings.get(k, v) != v for o in others)]
    said = [f"{key}={item.settings[key]}" for key in keys[:MOST_DIFFERENCES]]
    said += [f"and {len(keys) - MOST_DIFFERENCES} more"] * (len(keys) > MOST_DIFFERENCES)
    if not item.selected and any(other.settings == item.settings for other in others):
        said.append("other data or code" if item.size_alone else "a second name")
    return ", ".join(said)


def _identity(item: Item) -> str:
    return item.name.partition("/seed-")[0]


def _flat(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        nested = isinstance(value, Mapping)
        flat |= _flat(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat
