import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from posvc.flow import tvl1
from posvc.flow.cpu import layout, level, median, pairs
from posvc.flow.cpu.resize import resize
from posvc.flow.made_frames import moving_texture, texture
from tests.flow.measures import end_point_error


def opencv_defaults(first, second, use_median):
    """OpenCV with its own default parameters, so that ours are checked too."""
    solver = cv2.optflow.DualTVL1OpticalFlow_create()
    if not use_median:
        solver.setMedianFiltering(1)
    return solver.calc(first, second, None)


@pytest.mark.parametrize("use_median", [False, True])
@pytest.mark.parametrize("shape", [(64, 88), (61, 43), (22, 37), (19, 100), (9, 7), (3, 20)])
def test_matches_opencv(shape, use_median):
    frames = moving_texture(2, *shape)
    reference = opencv_defaults(*frames, use_median)
    # Rounding noise in these frames alone moves OpenCV's own flow by up to 0.02 px.
    assert end_point_error(tvl1(frames, "cpu", use_median)[0], reference) < 0.05
    np.testing.assert_array_equal(tvl1(frames, "opencv", use_median)[0], reference)


@pytest.mark.parametrize("use_median", [False, True])
def test_matches_opencv_on_real_frames(data, use_median):
    import av

    with av.open(str(data / "msvd/videos/jbzaMtPYtl8_48_58.avi")) as container:
        decoded = itertools.islice(container.decode(video=0), 30, 32)
        frames = np.stack([frame.reformat(340, 256, "gray").to_ndarray() for frame in decoded])
    reference = opencv_defaults(*frames, use_median)
    assert end_point_error(reference, 0) > 0.2
    assert end_point_error(tvl1(frames, "cpu", use_median)[0], reference) < 0.05


@pytest.mark.parametrize("shift", [(2.5, 0), (0, -1.5), (-3, 2)])
def test_recovers_a_known_shift_as_x_then_y(shift):
    y, x = np.mgrid[:64, :80]
    frames = np.uint8([texture(x, y, 0), texture(x - shift[0], y - shift[1], 0)])
    assert end_point_error(tvl1(frames, "cpu")[0, 8:-8, 8:-8], shift) < 0.05


def test_a_pair_depends_on_neither_batch_nor_threads_nor_earlier_calls():
    frames = moving_texture(7, 45, 53)
    alone = [tvl1(frames[pair : pair + 2], "cpu", threads=1)[0] for pair in range(6)]
    tvl1(np.random.default_rng(0).integers(0, 256, frames.shape, np.uint8), "cpu", median=True)
    np.testing.assert_array_equal(tvl1(frames, "cpu", threads=3), alone)


@pytest.mark.parametrize("frame", [np.full((40, 50), 200, np.uint8), moving_texture(1, 40, 50)[0]])
def test_a_still_picture_has_no_flow_and_stops_after_one_iteration_per_warp(frame):
    flows = np.full((1, 40, 50, 2), np.nan, np.float32)
    work = pairs.fill(flows, np.stack([frame, frame]), median=False, threads=1)
    assert not flows.any()
    assert work == 5 * (40 * 50 + 32 * 40 + 26 * 32 + 21 * 26 + 17 * 21)


@given(st.integers(1, 40), st.integers(1, 40), st.booleans())
def test_noise_of_any_size_gives_finite_flow(height, width, use_median):
    frames = np.random.default_rng(0).integers(0, 256, (2, height, width), np.uint8)
    flows = tvl1(frames, "cpu", use_median)
    assert flows.shape == (1, height, width, 2)
    assert np.isfinite(flows).all()


@given(st.integers(1, 30), st.integers(1, 70), st.booleans())
def test_kernels_stay_inside_their_memory(height, width, use_median):
    """The vector loads and stores are unchecked, so each array gets NaN to either side."""
    margin = np.full(2048, np.nan, np.float32)
    fenced = [np.concatenate([margin, array, margin]) for array in level.allocate(height, width)]
    memory = level.Memory(*(array[len(margin) : -len(margin)] for array in fenced))
    first, second = moving_texture(2, height, width).astype(np.float32)
    flow = np.random.default_rng(0).normal(0, 50, (2, height, width)).astype(np.float32)
    level.refine(flow, first, second, use_median, memory)
    assert np.isfinite(flow).all()
    assert all(np.isnan([array[: len(margin)], array[-len(margin) :]]).all() for array in fenced)


@njit
def filter_in_place(image, memory):
    height, width = image.shape
    span = layout.span_of(width)
    pitch = layout.state_at(0, 0, span)
    layout.to_strips(memory.state, pitch, pitch, layout.STATE_CELL, image)
    median.filter_field(memory.state, 0, memory.unfiltered, memory.scratch, height, width)
    layout.from_strips(memory.state, pitch, pitch, layout.STATE_CELL, image)


@given(st.integers(2, 30), st.integers(2, 70))
def test_the_median_filter_equals_opencvs(height, width):
    image = np.random.default_rng(width).normal(size=(height, width)).astype(np.float32)
    expected = cv2.medianBlur(image, 5)
    filter_in_place(image, level.allocate(height, width))
    np.testing.assert_array_equal(image, expected)


@given(st.integers(3, 60), st.integers(3, 60))
def test_resizing_equals_opencvs(height, width):
    image = np.random.default_rng(width).random((height, width), np.float32)
    expected = cv2.resize(image, None, fx=0.8, fy=0.8)
    smaller, larger = np.empty_like(expected), np.empty_like(image)
    resize(smaller, image, 1.25, 1.25, 1.0)
    np.testing.assert_allclose(smaller, expected, atol=1e-5)
    resize(larger, smaller, smaller.shape[0] / height, smaller.shape[1] / width, 2.0)
    np.testing.assert_allclose(larger, 2 * cv2.resize(expected, (width, height)), atol=1e-4)


def test_the_threads_floating_point_mode_is_restored():
    image = np.zeros((4, 4), np.float32)
    level.refine(np.zeros((2, 4, 4), np.float32), image, image, False, level.allocate(4, 4))
    assert (np.float32(1e-38) * np.float32(0.01)).view(np.uint32) != 0
