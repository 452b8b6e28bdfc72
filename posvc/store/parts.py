"""Building a shard clip by clip, so that no finished clip is computed twice.

An HDF5 file that is open at a kill may be unreadable as a whole. So each finished piece is a small
file of its own, never opened for writing again, and the shard is put together at the end: from
those parts, and from the other shards that have some of its clips.
"""

import glob
import json
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import h5py

from posvc.errors import PosvcError
from posvc.files import digest, to_json
from posvc.store import hdf5

Keys = Mapping[str, str]  # a video's or a clip's id -> a digest of all that decides its values
Producer = Mapping[str, Any]


@dataclass(frozen=True)
class Donors:
    """Where a job looks for its clips before it computes them."""

    folders: Sequence[Path] = ()
    # For a shard of format 1, whose keys were of another kind: each such key -> the clip's id.
    old_keys: Callable[[Producer], Mapping[str, str]] = lambda producer: {}


NO_DONORS = Donors()


class Parts:
    def __init__(self, folder: Path, keys: Keys) -> None:
        self.folder, self._keys = folder, keys
        # By key: for each kind of output, an open shard that has it, and under which name.
        self.given: dict[str, tuple[dict[str, h5py.File], str]] = {}

    def __contains__(self, name: object) -> bool:
        return self._keys[str(name)] in self.given or self.path(str(name)).exists()

    def path(self, name: str) -> Path:
        return self.folder / f"{digest([name, self._keys[name]], 32)}.h5"

    def create(self, name: str) -> AbstractContextManager[h5py.File]:
        return hdf5.create(self.path(name))

    def gather(self, names: Sequence[str], header: hdf5.Header, output: Path) -> None:
        """Write the shard: from each named part, the member that bears the shard's kind."""
        with hdf5.create(output) as shard:
            hdf5.write_header(shard, header)
            shard.attrs["keys"] = to_json(self._keys)
            for name in names:
                if given := self.given.get(self._keys[name]):
                    shard.copy(given[0][output.name][hdf5.to_key(given[1])], hdf5.to_key(name))
                    continue
                with hdf5.open_file(self.path(name)) as part:
                    shard.copy(part[header.kind], hdf5.to_key(name))


@contextmanager
def resumable(
    keys: Keys, producer: Producer, outputs: Sequence[Path], donors: Donors
) -> Iterator[Parts]:
    """What earlier attempts finished, and what other shards have.

    Success removes the parts, and each shard in the same folder all of whose clips are now here.
    """
    first, wanted, spare = outputs[0], set(keys.values()), []
    # Named without the identity, so that one new video leaves the others' parts of use.
    parts = Parts(first.with_name(f".{re.sub('-[0-9a-f]{12}', '', first.name)}.parts"), keys)
    old_keys = cache(lambda: {old: keys[name] for old, name in donors.old_keys(producer).items()})
    with ExitStack() as stack:
        parts.folder.mkdir(parents=True, exist_ok=True)
        _remove_stale(parts.folder, set(map(parts.path, keys)), outputs)
        for paths in _shards_like(outputs, donors.folders):
            with suppress(PosvcError, KeyError), ExitStack() as opened:  # damaged, or half there
                files = {o.name: opened.enter_context(hdf5.open_file(p)) for o, p in paths.items()}
                shard, held = files[first.name], json.loads(files[first.name].attrs["keys"])
                if shard.attrs["version"] == 1:
                    held = {name: old_keys().get(key) for name, key in held.items()}
                held = {name: held[name] for name in map(hdf5.from_key, shard)}
                if found := {key: (files, name) for name, key in held.items() if key in wanted}:
                    parts.given |= found
                    stack.push(opened.pop_all())
                    if paths[first].parent == first.parent and held.items() <= keys.items():
                        spare += [path for path in paths.values() if path not in outputs]
        yield parts
    shutil.rmtree(parts.folder)
    for path in spare:
        path.unlink(missing_ok=True)


def _shards_like(outputs: Sequence[Path], folders: Iterable[Path]) -> Iterator[dict[Path, Path]]:
    """For each shard in `folders`, its file for each of the outputs."""
    kinds = [output.stem.partition("-")[0] for output in outputs]
    for path in (path for folder in folders for path in sorted(folder.glob(f"{kinds[0]}*.h5"))):
        names = (kind + path.name.removeprefix(kinds[0]) for kind in kinds)
        yield dict(zip(outputs, map(path.with_name, names), strict=True))


def _remove_stale(folder: Path, wanted: set[Path], outputs: Iterable[Path]) -> None:
    """Drop the parts of other keys, and the scratch files that a kill left behind."""
    stale = set(folder.iterdir()) - wanted
    for output in outputs:
        stale.update(output.parent.glob(f".{glob.escape(output.name)}.*.tmp"))
    for path in stale:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
