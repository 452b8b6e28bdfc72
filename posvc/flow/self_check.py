"""A fast path that has never run on a GPU earns its use by agreeing with the plain one."""

import warnings
from collections.abc import Callable

import numpy as np

TOLERANCE = 0.02  # px of mean end-point error, in any pair
TRIAL_SHAPE = (6, 96, 128)

Solve = Callable[[np.ndarray], np.ndarray]


def agrees(name: str, fast: Solve, plain: Solve) -> bool:
    """Try both on made frames, since a video's own first frames may well be black."""
    frames = _trial_frames()
    expected = plain(frames)
    try:
        error = np.linalg.norm(fast(frames) - expected, axis=-1).mean((1, 2)).max()
    except Exception as failure:  # A compiler or a driver may raise anything.
        fault = f"failed ({type(failure).__name__}: {failure})"
    else:
        if error <= TOLERANCE:
            return True
        fault = f"was {error:.2g} px off"
    warnings.warn(f"{name} {fault} in its first trial, so flow takes the slower way.", stacklevel=1)
    return False


def _trial_frames() -> np.ndarray:
    """Two textures that slide past each other, which takes many iterations to solve."""
    time, y, x = np.indices(TRIAL_SHAPE, np.float32)
    x += np.where(y < TRIAL_SHAPE[1] / 2, 2.5, -1.5) * time
    waves = np.sin(0.31 * x + 0.17 * y) + np.sin(0.13 * x - 0.41 * y) + np.sin(0.07 * x + 0.05 * y)
    return (128 + 40 * waves).astype(np.uint8)
