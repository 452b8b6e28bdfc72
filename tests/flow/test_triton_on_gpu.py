from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from posvc.flow import backends, tvl1
from posvc.flow.made_frames import moving_texture
from tests.flow.measures import end_point_error

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("shape", [(256, 340), (256, 455), (97, 61), (17, 33), (5, 3), (1, 1)])
def test_agrees_with_the_cpu(shape):
    frames = moving_texture(4, *shape)
    assert end_point_error(tvl1(frames, "triton"), tvl1(frames, "cpu")) < 0.05


def test_every_launch_gives_the_same_bits():
    from posvc.flow.gpu import batches, tuning

    frames = moving_texture(9, 256, 340)
    plain = batches.flows_of(frames, tuning.PLAIN)
    for launch in tuning.OTHERS:
        np.testing.assert_array_equal(batches.flows_of(frames, launch), plain)


def test_agrees_with_the_cpu_at_1080p():
    frames = moving_texture(2, 1080, 1920)
    assert end_point_error(tvl1(frames, "triton"), tvl1(frames, "cpu")) < 0.05


def test_a_pair_does_not_depend_on_its_batch(monkeypatch):
    frames = moving_texture(40, 128, 171)
    frames[20:22] = 7  # Two cuts, which take long to converge, and a pair that does at once.
    together = tvl1(frames, "triton")
    for pair in (0, 19, 20, 38):
        np.testing.assert_array_equal(tvl1(frames[pair : pair + 2], "triton")[0], together[pair])
    monkeypatch.setattr(backends, "GPU_BATCH_PIXELS", 7 * 128 * 171)
    np.testing.assert_array_equal(tvl1(frames, "triton"), together)


def test_calls_from_several_threads_do_not_disturb_each_other():
    clips = [moving_texture(9, 96, 128, seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        flows = list(pool.map(lambda clip: tvl1(clip, "triton"), clips))
    np.testing.assert_array_equal(flows, [tvl1(clip, "triton") for clip in clips])


def test_auto_takes_the_gpu_unless_the_median_is_wanted():
    assert backends.resolve_backend("auto", median=False) in backends.GPU_BACKENDS
    assert backends.resolve_backend("auto", median=True) == "cpu"
