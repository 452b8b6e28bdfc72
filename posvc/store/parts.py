"""Building a shard clip by clip, so that no finished clip is computed twice.

An HDF5 file that is open at a kill may be unreadable as a whole. So each finished piece is a small
file of its own, never opened for writing again, and the shard is put together at the end: from
those parts, and from what the shard held before.
"""

import glob
import json
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

import h5py

from posvc.errors import PosvcError
from posvc.files import digest, to_json
from posvc.store import hdf5
from posvc.store.full_disk import needing_room

Keys = Mapping[str, str]  # a video's or a clip's id -> a digest of all that decides its values


class Parts:
    def __init__(self, folder: Path, keys: Keys, old_shards: Sequence[Path]) -> None:
        self.folder, self._keys = folder, keys
        self._old_shards = {path.name: path for path in old_shards}
        self._unchanged = _unchanged(keys, old_shards)

    def __contains__(self, name: object) -> bool:
        return name in self._unchanged or self.path(str(name)).exists()

    def path(self, name: str) -> Path:
        return self.folder / f"{digest([name, self._keys[name]], 32)}.h5"

    def create(self, name: str) -> AbstractContextManager[h5py.File]:
        return hdf5.create(self.path(name))

    def gather(self, names: Iterable[str], header: hdf5.Header, output: Path) -> None:
        """Write the shard: from each named part, the member that bears the shard's kind."""
        with hdf5.create(output) as shard, ExitStack() as stack:
            hdf5.write_header(shard, header)
            shard.attrs["keys"] = to_json(self._keys)
            if self._unchanged:
                old = stack.enter_context(hdf5.open_file(self._old_shards[output.name]))
            for name in names:
                if name in self._unchanged:
                    shard.copy(old[hdf5.to_key(name)], hdf5.to_key(name))
                    continue
                with hdf5.open_file(self.path(name)) as part:
                    shard.copy(part[header.kind], hdf5.to_key(name))


@contextmanager
def resumable(keys: Keys, outputs: Sequence[Path], old: Path | None) -> Iterator[Parts]:
    """What earlier attempts finished, and what the folder `old` has of the outputs' last version.

    Success removes the parts.
    """
    folder = outputs[0].with_name(f".{outputs[0].name}.parts")
    parts = Parts(folder, keys, [old / output.name for output in outputs] if old else [])
    with needing_room(outputs[0]):
        folder.mkdir(parents=True, exist_ok=True)
        _remove_stale(folder, set(map(parts.path, keys)), outputs)
        yield parts
    shutil.rmtree(folder)


def _unchanged(keys: Keys, old_shards: Sequence[Path]) -> set[str]:
    kept = set(keys) if old_shards else set()
    for path in old_shards:
        try:
            with hdf5.open_file(path) as file:
                before = json.loads(file.attrs.get("keys", "{}"))  # Release 0.1 recorded none.
                # A job that runs though no key changed was forced, or has new software.
                if before == keys:
                    return set()
                kept &= {n for n in before if before[n] == keys.get(n) and hdf5.to_key(n) in file}
        except PosvcError:
            return set()  # absent or damaged
    return kept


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
