import numpy as np

from posvc.backbones.base import Backbone, Encoded
from posvc.backbones.preprocessing import Preprocessing
from posvc.backbones.runner import ClipFrames, extract


class MeanColour(Backbone):
    """The smallest backbone that a user could write."""

    preprocessing = Preprocessing(resize=8, crop=(8, 8), mean=(0, 0, 0), std=(1, 1, 1))

    def __init__(self, weights=None):
        super().__init__()
        self.weights = weights

    def preprocess(self, frames):
        return self.preprocessing.cut(frames)[0]

    def forward(self, batch):
        images = self.preprocessing.scale(batch)
        return Encoded.from_images(images.mean((2, 3)), images)


def noise(length, height=48, width=64, channels=3, seed=0):
    shape = (length, height, width, channels)
    return np.random.default_rng(seed).integers(1, 256, shape, dtype=np.uint8)


def clip_of(frames, name="clip"):
    return ClipFrames(name, len(frames), lambda indices: (frames[index] for index in indices))


def features_of(backbone, frames, steps=30, grid=7):
    (features,) = extract(backbone, [clip_of(frames)], steps, grid)
    return features


def relative_error(found, expected):
    assert found.shape == expected.shape
    return np.linalg.norm(np.asarray(found) - np.asarray(expected)) / np.linalg.norm(expected)


def least_cosine(first, second):
    norms = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return ((first * second).sum(1) / norms).min()
