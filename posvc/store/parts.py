"""Building a shard so that a kill or a full disk loses only the clip in hand.

An HDF5 file that is open at a kill may be unreadable as a whole. So each finished piece is a small
file of its own, never opened for writing again, and the shard is put together at the end.
"""

import glob
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import h5py

from posvc.files import digest
from posvc.store import hdf5
from posvc.store.full_disk import needing_room


class Parts:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __contains__(self, name: object) -> bool:
        return self._path(name).exists()

    def create(self, name: str) -> AbstractContextManager[h5py.File]:
        return hdf5.create(self._path(name))

    def gather(self, names: Iterable[str], header: hdf5.Header, output: Path) -> None:
        """Write the shard: from each named part, the member that bears the shard's kind."""
        with hdf5.create(output) as shard:
            hdf5.write_header(shard, header)
            for name in names:
                with hdf5.open_file(self._path(name)) as part:
                    shard.copy(part[header.kind], hdf5.to_key(name))

    def _path(self, name: object) -> Path:
        return self.folder / f"{digest(name, 32)}.h5"


@contextmanager
def resumable(key: object, output: Path, *more_outputs: Path) -> Iterator[Parts]:
    """The parts that earlier attempts with this `key` finished. Success removes them."""
    home = output.with_name(f".{output.name}.parts")
    folder = home / digest(key)
    with needing_room(output):
        _remove_stale(folder, [output, *more_outputs])
        folder.mkdir(parents=True, exist_ok=True)
        yield Parts(folder)
    shutil.rmtree(home)


def _remove_stale(folder: Path, outputs: Iterable[Path]) -> None:
    """Drop the parts of other keys, and the scratch files that a kill left behind."""
    for other in set(folder.parent.glob("*")) - {folder}:
        shutil.rmtree(other)
    scratch = list(folder.glob(".*"))
    for output in outputs:
        scratch += output.parent.glob(f".{glob.escape(output.name)}.*.tmp")
    for path in scratch:
        path.unlink()
