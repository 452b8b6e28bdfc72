from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from posvc.errors import PosvcError
from posvc.flow import backends, tvl1
from posvc.flow.backends import backend_problem, preferred_batch, resolve_backend
from posvc.flow.made_frames import moving_texture

FRAMES = moving_texture(3, 24, 30)


def test_one_frame_gives_no_flow():
    flows = tvl1(FRAMES[:1])
    assert (flows.shape, flows.dtype) == ((0, 24, 30, 2), np.float32)


@pytest.mark.parametrize("backend", ["cpu", "opencv"])
def test_views_and_lists_give_the_same_flow_as_arrays(backend):
    view = FRAMES.transpose(0, 2, 1)[::-1]
    view.flags.writeable = False
    expected = tvl1(view.copy(), backend)
    np.testing.assert_array_equal(tvl1(view, backend), expected)
    np.testing.assert_array_equal(tvl1(list(view), backend), expected)


@pytest.mark.parametrize(
    "frames", [FRAMES / 255, FRAMES[0], FRAMES[..., None].repeat(3, -1), FRAMES[:0], FRAMES[:, :0]]
)
def test_other_arrays_are_refused_with_their_shape(frames):
    with pytest.raises(PosvcError, match="grey frames as a uint8 array") as refusal:
        tvl1(frames)
    assert str(frames.shape) in str(refusal.value)


def test_no_threads_is_refused():
    with pytest.raises(PosvcError, match="1 or more"):
        tvl1(FRAMES, threads=0)


def test_opencv_refuses_frames_too_small_for_it():
    with pytest.raises(PosvcError, match=r"30x2.*'cpu'"):
        tvl1(FRAMES[:, :2], "opencv")


def test_an_unknown_backend_lists_the_known_ones():
    with pytest.raises(PosvcError, match="auto, triton, opencv-cuda, cpu, opencv"):
        tvl1(FRAMES, "cuda")


@pytest.mark.parametrize("backend", backends.GPU_BACKENDS)
def test_gpu_backends_refuse_the_median_filter(backend):
    with pytest.raises(PosvcError, match="no median filter"):
        tvl1(FRAMES, backend, median=True)


def test_a_named_backend_that_is_missing_is_an_error_with_its_cure(monkeypatch):
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    monkeypatch.setattr(backends, "find_driver", lambda: None)
    monkeypatch.setattr(cv2, "cuda", SimpleNamespace())
    monkeypatch.delattr(cv2, "optflow")
    cures = {"triton": "'cpu'", "opencv-cuda": "without CUDA", "opencv": "opencv-contrib-python"}
    for backend, cure in cures.items():
        with pytest.raises(PosvcError, match=cure):
            resolve_backend(backend, median=False)
    assert backend_problem("cpu", median=True) is None


@pytest.mark.parametrize("backend", backends.BACKENDS)
def test_batches_shrink_as_frames_grow_but_feed_every_thread(backend):
    sizes = [preferred_batch(backend, side, side, 2) for side in (16, 256, 1080, 8000)]
    assert sizes == sorted(sizes, reverse=True)
    assert sizes[-1] == (1 if backend in backends.GPU_BACKENDS else 2)
