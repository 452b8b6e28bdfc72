"""Features that the user already has: an HDF5 file by clip id, or a folder of .npy files."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch
from torch.nn.functional import adaptive_avg_pool2d

from posvc.backbones.base import spread
from posvc.backbones.runner import ClipFailure, ClipFeatures
from posvc.errors import PosvcError
from posvc.settings.features import FeatureRecipe
from posvc.store import hdf5

# Either gives an array that is still on disk, so that only the chosen steps are read.
Find = Callable[[str], Any]


def import_clips(
    path: Path, clips: Iterable[str], recipe: FeatureRecipe
) -> Iterator[ClipFeatures | ClipFailure]:
    with _open(path) as find:
        for clip in clips:
            try:
                yield _to_features(clip, find(clip), recipe)
            except (ValueError, OSError, EOFError) as error:
                yield ClipFailure(clip, f"{path}, clip {clip}: {error}")


@contextmanager
def _open(path: Path) -> Iterator[Find]:
    if not path.exists():
        raise PosvcError(f"The features at {path} are missing. Correct the backbone's path.")
    if path.is_dir():
        yield partial(_find_npy, _list_npy(path))
    else:
        with hdf5.open_file(path) as file:
            yield partial(_find_dataset, file)


def _list_npy(folder: Path) -> dict[str, list[Path]]:
    """A file answers to its name, and to its path within the folder."""
    files: dict[str, list[Path]] = {}
    for path in sorted(folder.rglob("*.[nN][pP][yY]")):
        for name in {path.stem, path.relative_to(folder).with_suffix("").as_posix()}:
            files.setdefault(name, []).append(path)
    return files


def _find_npy(files: dict[str, list[Path]], clip: str) -> Any:
    if clip not in files:
        raise ValueError(f"there is no {clip}.npy. Add it.")
    if len(files[clip]) > 1:
        raise ValueError(f"it could be {' or '.join(map(str, files[clip]))}. Keep one.")
    try:
        return np.lib.format.open_memmap(files[clip][0], mode="r")  # never unpickles
    except ValueError as error:
        raise ValueError(f"not a whole array of numbers ({error}). Save it again.") from error


def _find_dataset(file: h5py.File, clip: str) -> Any:
    """By the key that our own files use, or else by the id as it is."""
    for key in (hdf5.to_key(clip), clip):
        if isinstance(found := file.get(key), h5py.Dataset):
            return found
    raise ValueError(f"there is no such dataset. Names there look like '{next(iter(file), '')}'.")


def _to_features(clip: str, stored: Any, recipe: FeatureRecipe) -> ClipFeatures:
    if stored.dtype.kind not in "fiu" or not 1 <= stored.ndim <= 4 or not stored.size:
        raise ValueError(
            f"it holds {stored.dtype} of shape {stored.shape}. Give numbers shaped "
            "(channels), (steps, channels), (channels, H, W) or (steps, channels, H, W)."
        )
    if stored.ndim == 3 and stored.shape[0] < max(stored.shape[1:]):
        raise ValueError(
            f"its shape {stored.shape} is not (channels, H, W). Put the channels first, or save "
            "it as (steps, channels) or (steps, channels, H, W)."
        )
    if stored.ndim % 2:
        chosen = stored[...][None]
    else:
        chosen = stored[spread(len(stored), min(len(stored), recipe.steps))]
    values = torch.from_numpy(np.array(chosen, np.float32))
    if not values.isfinite().all():
        raise ValueError("it holds NaN or infinity. Extract it again.")
    maps = values if values.ndim == 4 else values[:, :, None, None]  # (steps, channels, H, W)
    pooled = adaptive_avg_pool2d(maps.mean(0), recipe.grid)
    return ClipFeatures(clip, maps.mean((2, 3)).numpy(), pooled.numpy())
