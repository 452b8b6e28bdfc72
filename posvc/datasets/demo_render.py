"""Draw the demo's scenes and encode them as H.264 files.

The picture wraps around at its edges, and shapes start anywhere with equal chance. So in any one
frame they are still anywhere with equal chance, and only motion shows their direction.
"""

import zlib
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from posvc.datasets.demo import Scene, demo_scenes
from posvc.files import atomic
from posvc.settings.corpus import SourceSettings

Picture = NDArray[np.float64]

_SIZE = np.array([96, 128])  # height, width
_FRAMES, _FPS = 12, 8
_RADIUS = 15
_SPEEDS = (3, 4)  # pixels per frame
_STEPS = {"left": (0, -1), "right": (0, 1), "up": (-1, 0), "down": (1, 0)}
_RGB = {
    "red": (225, 45, 40),
    "green": (45, 190, 70),
    "blue": (55, 100, 235),
    "yellow": (235, 210, 45),
}


def render_demo(source: SourceSettings, folder: Path) -> None:
    for scene in demo_scenes(source):
        with atomic(folder / f"{scene.id}.mp4") as scratch:
            _encode(draw(scene), scratch)


def draw(scene: Scene) -> NDArray[np.uint8]:
    """The scene's frames: (frames, height, width, 3)."""
    chance = np.random.RandomState(zlib.crc32(scene.id.encode()))
    background = (chance.uniform(75, 115) + 9 * _texture(chance)).astype(np.uint8)
    paint = np.multiply.outer(0.9 + 0.07 * _texture(chance), _RGB[scene.colour])
    centres = _centres(scene.count, chance)
    y, x = np.nonzero(np.any([_mask(scene.shape, centre) for centre in centres], axis=0))
    colours = paint[y, x].clip(0, 255)
    dy, dx = chance.choice(_SPEEDS) * np.array(_STEPS[scene.direction])
    frames = np.tile(background[..., None], (_FRAMES, 1, 1, 3))
    for time, frame in enumerate(frames):
        frame[(y + time * dy) % _SIZE[0], (x + time * dx) % _SIZE[1]] = colours
    return frames


def _texture(chance: np.random.RandomState) -> Picture:
    """Smooth noise with no seam and a deviation of 1, for optical flow to hold on to."""
    height, width = _SIZE
    squared_frequency = np.add.outer(np.fft.fftfreq(height) ** 2, np.fft.rfftfreq(width) ** 2)
    spectrum = np.fft.rfft2(chance.standard_normal(_SIZE)) * np.exp(-60 * squared_frequency)
    noise = np.fft.irfft2(spectrum)
    return noise / noise.std()


def _centres(count: int, chance: np.random.RandomState) -> list[NDArray[np.int64]]:
    """Far enough apart that the shapes can be counted."""
    centres: list[NDArray[np.int64]] = []
    while len(centres) < count:
        centre = chance.randint(_SIZE)
        if all(abs(_wrap(centre - other, _SIZE)).max() > 2 * _RADIUS + 3 for other in centres):
            centres.append(centre)
    return centres


def _mask(shape: str, centre: NDArray[np.int64]) -> NDArray[np.bool_]:
    y = _wrap(np.arange(_SIZE[0]) - centre[0], _SIZE[0])[:, None] / _RADIUS
    x = _wrap(np.arange(_SIZE[1]) - centre[1], _SIZE[1])[None, :] / _RADIUS
    if shape == "circle":
        return x**2 + y**2 < 1
    if shape == "square":
        return np.maximum(abs(x), abs(y)) < 0.9
    return (y < 1) & (2 * abs(x) < y + 1)


def _wrap(offset: NDArray[np.int64], size: NDArray[np.int64]) -> NDArray[np.int64]:
    return (offset + size // 2) % size - size // 2


def _encode(frames: NDArray[np.uint8], path: Path) -> None:
    # One thread keeps the bytes the same on every run.
    options = {"preset": "ultrafast", "crf": "16", "threads": "1"}
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=_FPS, options=options)
        stream.height, stream.width = frames.shape[1:3]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())
