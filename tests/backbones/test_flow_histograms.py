import numpy as np
import pytest

from posvc.backbones.flow_histograms import DIRECTIONS, FlowHistograms
from posvc.store.flow_codec import encode_flow
from tests.backbones.helpers import features_of, least_cosine

MOTIONS = {0: (1, 0), 1: (1, 1), 2: (0, 1), 4: (-1, 0), 6: (0, -1)}


def scene(motion, side=6, corner=(8, 8), camera=(0, 0)):
    """Three fields of slightly noisy flow, in which a square moves against the background."""
    flow = np.random.default_rng(0).normal(0, 0.05, (3, 56, 84, 2)) + camera
    flow[:, corner[0] : corner[0] + side, corner[1] : corner[1] + side] += motion
    return features_of(FlowHistograms(), encode_flow(flow))


@pytest.mark.parametrize("direction", MOTIONS)
def test_a_small_slow_object_shows_its_direction_as_clearly_as_a_pan(direction):
    motion = MOTIONS[direction]
    small, pan = scene(motion), scene((0, 0), camera=motion)
    for features in (small, pan):
        for histogram in (features.sequence[0], features.map.mean((1, 2))):
            shares = histogram[:DIRECTIONS] / DIRECTIONS
            assert shares[direction] > 0.75
            assert np.delete(shares, direction).max() < 0.1


def test_the_map_shows_where_the_object_is():
    rightwards = scene((2, 0), corner=(41, 13)).map[21]
    assert np.unravel_index(rightwards.argmax(), (7, 7)) == (5, 1)
    assert np.count_nonzero(rightwards > 0.01) == 1


def test_an_object_is_told_apart_from_a_moving_camera():
    vector = scene((0, 3), camera=(-4, 0)).sequence[0]
    assert vector[:DIRECTIONS].argmax() == 4
    assert vector[DIRECTIONS : 2 * DIRECTIONS].argmax() == 2


def test_noise_is_not_taken_for_motion():
    still = scene((0, 0))
    assert np.abs(still.sequence).max() < 0.05 and np.abs(still.map).max() < 0.05


def test_opposite_directions_share_almost_nothing():
    assert least_cosine(scene((2, 0)).sequence, scene((-2, 0)).sequence) < 0.05


def test_a_long_clip_costs_no_more_than_four_fields_a_step():
    windows = FlowHistograms().windows(length=8000, steps=2)
    assert [window.frames for window in windows] == [
        [500, 1500, 2500, 3500],
        [4500, 5500, 6500, 7500],
    ]
