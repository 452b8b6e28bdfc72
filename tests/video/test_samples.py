"""Sample files from other encoders, in which every frame shows its own time."""

import numpy as np
import pytest

from posvc.video.probe import probe
from tests.video.films import decode

PATCHES = [(200, 40, 40), (40, 200, 40), (40, 40, 200), (200, 200, 40)]


def steady(count, start=0):
    return start + np.arange(count) / 25


def paused(count, first, last):
    times = steady(count)
    times[first : last + 1] = first / 25
    return times


@pytest.fixture(scope="module")
def samples(data):
    return data.parent / "inputs/videos"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ordinary.mp4", steady(100)),
        ("late-audio.mpg", steady(500)),
        ("pause-refused.mkv", paused(250, 49, 149)),
        ("pause-mistimed.mp4", paused(200, 100, 174)),
        ("picture-first.mp4", steady(100)),
        ("repeated-frames.ogv", paused(100, 25, 49)),
        ("between-keyframes.mkv", steady(150, start=2)),
        ("ycgco.mp4", steady(50)),
        ("bt2020-cl.mp4", steady(50)),
        ("broadcast.mxf", steady(50)),
        ("jpeg-frames", steady(24)),
    ],
)
def test_times_and_colours(samples, name, expected):
    frames = np.array(decode(samples / name, fps=25, short_side=48), float)
    left, right = (frames[:, 4:12, x : x + 16].mean((1, 2, 3)) for x in (8, 40))
    shown = np.round((left - 20) / 10) + (right - 20) / 200
    np.testing.assert_allclose(shown, expected, atol=0.019)
    patches = frames[:, 36, 8::16]
    np.testing.assert_allclose(patches, np.broadcast_to(PATCHES, patches.shape), atol=5)


@pytest.mark.parametrize(
    ("name", "fps"),
    [
        ("3-fps.mp4", 3),
        ("ordinary.mp4", 25),
        ("late-audio.mpg", 25),
        ("pause-refused.mkv", 15),
        ("pause-mistimed.mp4", 15.75),
        ("repeated-frames.ogv", 25),
        ("jpeg-frames", 25),
    ],
)
def test_mean_rate(samples, name, fps):
    assert probe(samples / name).fps == pytest.approx(fps)
