"""A feature set: shards of sequences and of maps, and the index that says where each clip is."""

import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import ArrayLike, NDArray

from posvc.errors import PosvcError
from posvc.files import read_versioned, to_json, write_versioned
from posvc.store import hdf5
from posvc.store.hdf5 import Header, Kind

INDEX_VERSION = 2
OPEN_FILES = 128  # per feature set, so that several stay under the usual limit of 1,024
Shapes = dict[str, tuple[int, ...]]


class FeatureSet:
    """Reads one clip at a time from disk, so a set may be larger than memory."""

    def __init__(self, index: Path) -> None:
        content = read_versioned(index, "feature-index", INDEX_VERSION)
        self.index = index
        self.recipe: Any = content["recipe"]
        self.producer: dict[str, Any] = content["producer"]
        self.failures: dict[str, str] = content["failures"]
        self.sequence_width: int = content["sequence_width"]
        self.map_width: int = content["map_width"]
        self.sequence_bytes: int = content["sequence_bytes"]
        self.map_bytes: int = content["map_bytes"]
        self._shards = {clip: shard for shard in content["shards"] for clip in shard["clips"]}
        self.clips: tuple[str, ...] = tuple(sorted(self._shards))
        self._open = lru_cache(OPEN_FILES)(hdf5.open_file)

    def __contains__(self, clip: str) -> bool:
        return clip in self._shards

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return FeatureSet, (self.index,)

    def sequence(self, clip: str) -> NDArray[np.float32]:
        """(at most `steps`, sequence_width)"""
        return self._read("sequences", clip)

    def map(self, clip: str) -> NDArray[np.float32]:
        """(map_width, grid, grid)"""
        return self._read("maps", clip)

    def _read(self, kind: Kind, clip: str) -> NDArray[np.float32]:
        return self._open(self.index.parent / self._shards[clip][kind])[hdf5.to_key(clip)][()]


def add_clip(file: h5py.Group, clip: str, values: ArrayLike) -> None:
    file.create_dataset(hdf5.to_key(clip), data=values, dtype=np.float32)


def write_index(
    output: Path, recipe: object, sequences: Sequence[Path], maps: Sequence[Path]
) -> None:
    """Index shards, which must all have been made in one way and have one width."""
    shards, producers = [], {}
    failures: dict[str, str] = {}
    sequence_shapes: Shapes = {}
    map_shapes: Shapes = {}
    for sequence_path, map_path in zip(sequences, maps, strict=True):
        header, shapes = _describe(sequence_path, "sequences")
        failures.update(header.failures)
        sequence_shapes.update(shapes)
        map_shapes.update(_describe(map_path, "maps")[1])
        if shapes:
            producers[to_json(header.producer)] = sequence_path
        shards.append(
            {
                "sequences": os.path.relpath(sequence_path, output.parent),
                "maps": os.path.relpath(map_path, output.parent),
                "clips": list(shapes),
            }
        )
    content = {
        "recipe": recipe,
        "sequence_width": _only_width(output, sequence_shapes, axis=1),
        "map_width": _only_width(output, map_shapes, axis=0),
        "producer": _only_producer(producers),
        "failures": failures,
        "sequence_bytes": _float32_bytes(sequence_shapes),
        "map_bytes": _float32_bytes(map_shapes),
        "shards": shards,
    }
    write_versioned(output, "feature-index", INDEX_VERSION, content)


def write_feature_set(
    folder: Path,
    sequences: Mapping[str, ArrayLike],
    maps: Mapping[str, ArrayLike],
    recipe: object = None,
    producer: Mapping[str, Any] | None = None,
) -> Path:
    """Store arrays, by clip id, as a feature set of one shard. Returns its index."""
    contents: dict[Kind, Mapping[str, ArrayLike]] = {"sequences": sequences, "maps": maps}
    for kind, arrays in contents.items():
        with hdf5.create(folder / f"{kind}.h5") as file:
            hdf5.write_header(file, Header(kind, recipe, producer or {}, {}))
            for clip, values in arrays.items():
                add_clip(file, clip, values)
    write_index(folder / "index.json", recipe, [folder / "sequences.h5"], [folder / "maps.h5"])
    return folder / "index.json"


def _describe(path: Path, kind: Kind) -> tuple[Header, Shapes]:
    with hdf5.open_file(path) as file:
        header = hdf5.read_header(file, kind)
        return header, {hdf5.from_key(key): dataset.shape for key, dataset in file.items()}


def _only_width(index: Path, shapes: Shapes, axis: int) -> int:
    if not shapes:
        raise PosvcError(f"No clip has features in {index.parent}. Check the dataset's videos.")
    usual = Counter(shape[axis] for shape in shapes.values()).most_common(1)[0][0]
    odd = [f"  {clip}: {shape[axis]}" for clip, shape in shapes.items() if shape[axis] != usual]
    if odd:
        raise PosvcError(
            f"Most clips in {index.parent} have {usual} channels, and these do not. "
            "Make all the features with one network.\n" + "\n".join(odd)
        )
    return usual


def _only_producer(producers: Mapping[str, Path]) -> Any:
    if len(producers) > 1:
        ways = "\n".join(f"  {path}: {producer}" for producer, path in producers.items())
        raise PosvcError(
            f"These shards were made in different ways. Delete their folder and run again.\n{ways}"
        )
    return json.loads(next(iter(producers)))


def _float32_bytes(shapes: Shapes) -> int:
    return 4 * sum(int(np.prod(shape)) for shape in shapes.values())
