"""Features that the user already has: an HDF5 file by clip id, or a folder of .npy files."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import adaptive_avg_pool2d

from posvc.backbones.base import spread
from posvc.backbones.runner import ClipFailure, ClipFeatures
from posvc.datasets.feature_files import open_features
from posvc.settings.video import FeatureRecipe


def import_clips(
    path: Path, clips: Iterable[str], recipe: FeatureRecipe
) -> Iterator[ClipFeatures | ClipFailure]:
    with open_features(path) as features:
        for clip in clips:
            try:
                yield _to_features(clip, features.array(clip), recipe)
            except (ValueError, OSError, EOFError) as error:
                yield ClipFailure(clip, f"{path}, clip {clip}: {error}")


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
