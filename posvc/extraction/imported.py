"""Features that the user already has, as sequences and maps."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import adaptive_avg_pool2d

from posvc.backbones.base import spread
from posvc.backbones.runner import ClipFailure, ClipFeatures
from posvc.datasets.feature_files import FeatureFiles, open_features
from posvc.datasets.feature_shapes import layout_of
from posvc.errors import read_failure
from posvc.settings.video import FeatureRecipe


def import_clips(
    path: Path, clips: Iterable[str], recipe: FeatureRecipe
) -> Iterator[ClipFeatures | ClipFailure]:
    with open_features(path, recipe.backbone.array) as features:
        for clip in clips:
            try:
                with _reading(path):
                    made = _to_features(features, clip, recipe)
                yield made
            except ValueError as error:
                yield ClipFailure(clip, f"{path}, clip {clip}: {error}")


def imported_problem(recipe: FeatureRecipe, clips: Sequence[str], skip_bad: bool) -> str | None:
    """Why a run would stop at these features, as far as names and shapes tell."""
    path = recipe.backbone.path
    assert path, "only imported features are checked"
    widths: Counter[int] = Counter()
    faults = []
    with open_features(path, recipe.backbone.array) as features:
        for clip in clips:
            try:
                with _reading(path):
                    stored = features.outline(clip)
                layout = layout_of(stored, recipe.backbone.channels, f"{path}, clip {clip}")
                widths[layout.width] += 1
            except ValueError as error:
                faults.append(f"{clip}: {error}")
    if faults and not (skip_bad and widths):
        return f"{len(faults):,} of {len(clips):,} clips fail in {path}, such as {faults[0]}"
    if len(widths) > 1:
        found = " and ".join(map(str, sorted(widths)))
        return f"The clips in {path} have {found} channels. Make them all with one network."
    return None


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Damaged bytes become ValueError. HDF5 reports them as an OSError with no number."""
    try:
        yield
    except (OSError, MemoryError, KeyError, RuntimeError) as error:
        if isinstance(error, OSError) and not error.errno:
            raise ValueError(f"it is damaged ({error}). Save it again.") from error
        raise read_failure(Path(getattr(error, "filename", None) or path), error) from error


def _to_features(features: FeatureFiles, clip: str, recipe: FeatureRecipe) -> ClipFeatures:
    stored = features.array(clip)
    layout = layout_of(stored, recipe.backbone.channels, f"{recipe.backbone.path}, clip {clip}")
    if layout.step_axis is None:
        chosen = stored[...]
    else:
        steps = spread(layout.steps, min(layout.steps, recipe.steps))
        chosen = stored[(*[0] * layout.step_axis, steps)]
    maps = _finite(chosen).reshape(-1, *layout.step)
    if layout.channels_last:
        maps = maps.permute(0, 3, 1, 2).contiguous()
    whole = features.map(clip)
    pooled = adaptive_avg_pool2d(maps.mean(0) if whole is None else _finite(whole), recipe.grid)
    return ClipFeatures(clip, maps.mean((2, 3)).numpy(), pooled.numpy())


def _finite(array: np.ndarray) -> torch.Tensor:
    values = torch.from_numpy(np.array(array, np.float32))
    if not values.isfinite().all():
        raise ValueError("it holds NaN or infinity. Extract it again.")
    return values
