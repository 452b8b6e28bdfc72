"""Finding a clip among features that the user already has: in an HDF5 file, or as .npy files."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from posvc.datasets.videos import without_suffix
from posvc.errors import PosvcError


class FeatureFiles(ABC):
    """A clip's array is named by its id. Failing that, the name may have the video's extension."""

    @abstractmethod
    def names(self, clip: str) -> list[str]:
        """The arrays that could be the clip's."""

    @abstractmethod
    def _open(self, name: str) -> Any: ...

    @abstractmethod
    def _absent(self, clip: str) -> str: ...

    def array(self, clip: str) -> Any:
        """Still on disk, so that only the chosen steps are read. Raises ValueError."""
        names = self.names(clip)
        if not names:
            raise ValueError(self._absent(clip))
        if len(names) > 1:
            raise ValueError(f"it could be {' or '.join(names)}. Keep one.")
        return self._open(names[0])


@contextmanager
def open_features(path: Path) -> Iterator[FeatureFiles]:
    if not path.exists():
        raise PosvcError(f"The features at {path} are missing. Correct the backbone's path.")
    if path.is_dir():
        yield _NpyFolder(path)
    else:
        from posvc.store import hdf5

        with hdf5.open_file(path) as file:
            yield _Hdf5File(file)


def clips_with_features(path: Path, clips: Iterable[str]) -> set[str]:
    with open_features(path) as features:
        return {clip for clip in clips if features.names(clip)}


class _NpyFolder(FeatureFiles):
    """A file answers to its name, and to its path within the folder."""

    def __init__(self, folder: Path) -> None:
        self._exact: defaultdict[str, list[str]] = defaultdict(list)
        self._extended: defaultdict[str, list[str]] = defaultdict(list)
        for path in sorted(folder.rglob("*.[nN][pP][yY]")):
            for name in {path.stem, path.relative_to(folder).with_suffix("").as_posix()}:
                self._exact[name].append(str(path))
                if (clip := without_suffix(name)) != name:
                    self._extended[clip].append(str(path))

    def names(self, clip: str) -> list[str]:
        return self._exact.get(clip) or self._extended.get(clip, [])

    def _open(self, name: str) -> Any:
        from numpy.lib.format import open_memmap

        try:
            return open_memmap(name, mode="r")  # never unpickles
        except ValueError as error:
            raise ValueError(f"not a whole array of numbers ({error}). Save it again.") from error

    def _absent(self, clip: str) -> str:
        return f"there is no {clip}.npy. Add it, or set only_present: true."


class _Hdf5File(FeatureFiles):
    def __init__(self, file: Any) -> None:
        self._file = file

    def names(self, clip: str) -> list[str]:
        """By the key that our own files use, or else by the id as it is."""
        from posvc.store.hdf5 import to_key

        for key in (to_key(clip), clip):
            if self._is_array(key):
                return [key]
        return list(filter(self._is_array, self._extended.get(clip, ())))

    @cached_property
    def _extended(self) -> dict[str, list[str]]:
        keys = defaultdict(list)
        for key in self._file:
            keys[without_suffix(key)].append(key)
        return keys

    def _is_array(self, key: str) -> bool:
        import h5py

        return isinstance(self._file.get(key), h5py.Dataset)

    def _open(self, name: str) -> Any:
        return self._file[name]

    def _absent(self, clip: str) -> str:
        return f"there is no such dataset. Names there look like '{next(iter(self._file), '')}'."
