from collections import Counter
from dataclasses import replace

import av
import numpy as np
import pytest

from posvc.datasets.annotations import split_sizes
from posvc.datasets.demo import DIRECTIONS, demo_clips, demo_scenes, direction_of
from posvc.datasets.demo_render import draw, render_demo
from posvc.settings.corpus import SourceSettings

FULL, SMALL = SourceSettings("demo", clips=300), SourceSettings("demo", clips=12)


def coloured(frames):
    return np.ptp(frames, axis=-1) > 60


def test_captions_are_varied_and_true():
    for scene, clip in zip(demo_scenes(FULL), demo_clips(FULL), strict=True):
        assert {direction_of(caption) for caption in clip.captions} == {scene.direction}
        assert all(scene.shape in caption for caption in clip.captions)
        assert any(scene.colour in caption for caption in clip.captions)
        assert len(set(clip.captions)) >= 6


def test_splits_are_filled_and_directions_balanced():
    assert split_sizes(demo_clips(FULL)) == {"train": 210, "val": 30, "test": 60}
    assert all(split_sizes(demo_clips(replace(FULL, clips=6))).values())
    test = Counter(scene.direction for scene in demo_scenes(FULL) if scene.split == "test")
    assert test == dict.fromkeys(DIRECTIONS, 15)


@pytest.mark.parametrize("caption", ["a red square", "it moves left and up", "a bright circle"])
def test_a_caption_without_one_direction_names_none(caption):
    assert direction_of(caption) is None


def test_the_files_move_as_their_captions_say(tmp_path):
    render_demo(SMALL, tmp_path)
    assert len(list(tmp_path.iterdir())) == 12
    steps = {"left": (0, -3), "right": (0, 3), "up": (-3, 0), "down": (3, 0)}
    for clip in demo_clips(SMALL):
        with av.open(tmp_path / f"{clip.video}.mp4") as container:
            frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
        shapes = coloured(np.stack(frames))
        overlap = {
            name: (np.roll(shapes[:-1], step, axis=(1, 2)) & shapes[1:]).sum()
            for name, step in steps.items()
        }
        assert max(overlap, key=overlap.get) == direction_of(clip.captions[0])


def test_no_single_frame_shows_the_direction():
    """Every direction starts from the same picture, and later ones are as evenly spread."""
    scenes = demo_scenes(FULL)
    starts = [draw(replace(scenes[0], direction=direction))[0] for direction in DIRECTIONS]
    assert all(np.array_equal(start, starts[0]) for start in starts)
    ends = [draw(replace(scene, direction="right"))[[0, -1]] for scene in scenes]
    for columns in coloured(np.stack(ends)).sum(axis=(0, 2)):
        quarters = columns.reshape(4, -1).sum(axis=1) / columns.sum()
        assert quarters == pytest.approx([0.25] * 4, abs=0.05)
