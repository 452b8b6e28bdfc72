"""Grey frames with known motion, for trials and timings that need no video."""

import numpy as np


def moving_texture(count: int, height: int, width: int, seed: int = 0) -> np.ndarray:
    """uint8 (count, height, width): a disc that moves against a drifting background, with noise."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[:height, :width].astype(np.float32)
    frames = np.empty((count, height, width), np.uint8)
    for time, frame in enumerate(frames):
        swing = 0.2 * min(height, width) * np.sin(time / 12)
        disc = np.hypot(x - width / 2 - swing, y - height / 2) < min(height, width) / 4
        image = np.where(
            disc, texture(x - swing, y, seed + 1), texture(x + 0.7 * time, y - 0.4 * time, seed)
        )
        frame[:] = np.clip(image + random.normal(0, 1, image.shape), 0, 255).round()
    return frames


def like_video(count: int, height: int, width: int) -> np.ndarray:
    """Cheap to make in any number. At 340x256 a pair takes as many iterations as MSVD's mean."""
    return to_and_fro(moving_texture(9, height, width)[::2], count)


def to_and_fro(frames: np.ndarray, count: int) -> np.ndarray:
    """`count` frames, by playing these forwards and backwards in turn."""
    cycle = np.concatenate([frames, frames[-2:0:-1]])
    return cycle[np.arange(count) % len(cycle)]


def texture(x: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """Grey values of an endless pattern of waves, at any real coordinates."""
    random = np.random.default_rng(seed)
    waves = random.uniform((-0.6, -0.6, 0), (0.6, 0.6, 2 * np.pi), (12, 3)).tolist()
    return 128 + 14 * np.sum([np.sin(a * x + b * y + phase) for a, b, phase in waves], axis=0)
