"""Finding a clip among features that the user already has: HDF5, .npy files, or our own."""

import json
import os
import stat
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any

from posvc.datasets.videos import without_suffix
from posvc.errors import PosvcError, read_failure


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
        """Raises ValueError if the clip has none, or several."""
        return self._open(self._name(clip))

    def outline(self, clip: str) -> Any:
        """Something with the type and the axes of `array`, for which no values are read."""
        return self.array(clip)

    def _name(self, clip: str) -> str:
        names = self.names(clip)
        if not names:
            raise ValueError(self._absent(clip))
        if len(names) > 1:
            raise ValueError(f"it could be {' or '.join(names)}. Keep one.")
        return names[0]

    def map(self, clip: str) -> Any:
        """The clip's (channels, H, W), if that is stored apart from its `array`."""
        return None


def stored_files(path: Path) -> list[Path]:
    """What decides the features at `path`. Of a set of our own, the shards that its index lists."""
    index = path / "index.json" if path.is_dir() else path
    with suppress(OSError, ValueError, LookupError, TypeError):
        listed = json.loads(index.read_bytes())["shards"] if index.suffix == ".json" else []
        if shards := [
            index.parent / each[kind] for each in listed for kind in ("sequences", "maps")
        ]:
            return shards
    return [path]


@contextmanager
def open_features(path: Path, array: str | None = None) -> Iterator[FeatureFiles]:
    """`array` names the dataset to take from a clip's HDF5 group."""
    try:
        is_folder = stat.S_ISDIR(path.stat().st_mode)
    except FileNotFoundError:
        raise PosvcError(
            f"The features at {path} are missing. Correct the backbone's path."
        ) from None
    except OSError as error:
        raise read_failure(path, error) from error
    if is_folder:
        files, index = _NpyFolder(path), path / "index.json"
        yield _OwnSet(index) if files.is_empty and index.exists() else files
    elif path.suffix.lower() == ".json":
        yield _OwnSet(path)
    else:
        from posvc.store import hdf5

        with hdf5.open_file(path) as file:
            yield _Hdf5File(file, array)


def clips_with_features(path: Path, clips: Iterable[str]) -> set[str]:
    with open_features(path) as features:
        return {clip for clip in clips if features.names(clip)}


def _raise_unreadable(error: OSError) -> None:
    """Or the clips in a folder that cannot be listed would count as absent."""
    if Path(error.filename).name != "lost+found":
        raise read_failure(error.filename, error) from error


class _NpyFolder(FeatureFiles):
    """A file answers to its name, and to its path within the folder."""

    def __init__(self, folder: Path) -> None:
        self._exact: defaultdict[str, list[str]] = defaultdict(list)
        self._extended: defaultdict[str, list[str]] = defaultdict(list)
        walked = os.walk(folder, onerror=_raise_unreadable)
        found = (Path(at, name) for at, _, names in walked for name in names)
        paths = sorted(path for path in found if path.suffix.lower() == ".npy")
        self.is_empty = not paths
        for path in paths:
            for name in {path.stem, path.relative_to(folder).with_suffix("").as_posix()}:
                self._exact[name].append(str(path))
                if (clip := without_suffix(name)) != name:
                    self._extended[clip].append(str(path))

    def names(self, clip: str) -> list[str]:
        return self._exact.get(clip) or self._extended.get(clip, [])

    def outline(self, clip: str) -> Any:
        return self._mapped(self._name(clip))

    def _open(self, name: str) -> Any:
        """An error of the disk would end a process that read values through the memory map."""
        import numpy as np

        self._mapped(name)
        return np.load(BytesIO(Path(name).read_bytes()))

    def _mapped(self, name: str) -> Any:
        from numpy.lib.format import open_memmap

        try:
            return open_memmap(name, mode="r")  # never unpickles
        except (ValueError, EOFError) as error:
            raise ValueError(f"not a whole array of numbers ({error}). Save it again.") from error

    def _absent(self, clip: str) -> str:
        return f"there is no {clip}.npy. Add it, or set only_present: true."


class _Hdf5File(FeatureFiles):
    """A clip is a dataset, or a group that holds one."""

    def __init__(self, file: Any, array: str | None) -> None:
        self._file, self._array = file, array

    def names(self, clip: str) -> list[str]:
        """By the key that our own files use, or else by the id as it is."""
        from posvc.store.hdf5 import to_key

        for key in (to_key(clip), clip):
            if key in self._file:
                return [key]
        return self._extended.get(clip, [])

    @cached_property
    def _extended(self) -> dict[str, list[str]]:
        keys = defaultdict(list)
        for key in self._file:
            keys[without_suffix(key)].append(key)
        return keys

    def _open(self, name: str) -> Any:
        import h5py

        found = self._file[name]
        if not isinstance(found, h5py.Group):
            return found
        inside: list[str] = []
        found.visit(inside.append)
        arrays = [key for key in inside if isinstance(found[key], h5py.Dataset)]
        if self._array:
            arrays = [key for key in arrays if key == self._array]
        if len(arrays) > 1:
            raise PosvcError(
                f"{self._file.filename} holds {', '.join(arrays[:10])} for {name}. In the "
                f"backbone, name the one to read, as in array: {arrays[0]}."
            )
        if not arrays:
            raise ValueError(f"its group has no {self._array or 'dataset'}. Add it.")
        return found[arrays[0]]

    def _absent(self, clip: str) -> str:
        return f"there is no such dataset. Names there look like '{next(iter(self._file), '')}'."


class _OwnSet(FeatureFiles):
    """What posvc made. Only the index says which of the folder's shards count."""

    def __init__(self, index: Path) -> None:
        from posvc.store.features import FeatureSet

        self._set = FeatureSet(index)

    def names(self, clip: str) -> list[str]:
        return [clip] if clip in self._set else []

    def outline(self, clip: str) -> Any:
        import numpy as np

        self._name(clip)
        return np.empty(self._set.sequence_width)

    def map(self, clip: str) -> Any:
        return self._set.map(clip)

    def _open(self, name: str) -> Any:
        return self._set.sequence(name)

    def _absent(self, clip: str) -> str:
        other = f"there is no such clip. Names there look like '{self._set.clips[0]}'."
        return self._set.failures.get(clip, other)
