import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import pytest

from posvc.flow import tvl1
from posvc.flow.made_frames import moving_texture, texture
from tests.flow.measures import end_point_error

pytestmark = pytest.mark.skipif(not find_spec("triton"), reason="Triton is not installed")


def run_job(*arguments, interpreter):
    subprocess.run(
        [sys.executable, "-m", "tests.flow.triton_jobs", *map(str, arguments)],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"TRITON_INTERPRET": str(int(interpreter))},
        check=True,
    )


@pytest.mark.parametrize("depths", [pytest.param([1, 4], marks=pytest.mark.slow), [4]], ids=str)
def test_the_interpreted_kernels_agree_with_the_cpu_over_two_levels(tmp_path, depths):
    """Some leaps pass the end of a warp here. If they were not undone, flow would be 0.11 off."""
    y, x = np.mgrid[:21, :23]
    frames = np.uint8([texture(x, y, 3).round(), texture(x - 0.3, y + 0.2, 3).round()])
    source, target, found = tmp_path / "frames.npy", tmp_path / "flows.npy", []
    np.save(source, frames)
    for depth in depths:
        run_job("interpret", source, target, depth, interpreter=True)
        found.append(np.load(target))
    assert end_point_error(found[0], 0) > 0.25
    assert np.abs(found[0] - tvl1(frames, "cpu")).max() < 0.05
    assert len({flows.tobytes() for flows in found}) == 1


@pytest.mark.slow
def test_pairs_split_among_programs_do_not_depend_on_their_batch(tmp_path):
    run_job("interpret_briefly", tmp_path / "flows.npz", interpreter=True)
    with np.load(tmp_path / "flows.npz") as flows:
        assert end_point_error(flows["together"], 0) > 0.25
        np.testing.assert_array_equal(flows["together"], flows["alone"])
        np.testing.assert_allclose(flows["together"][::2], flows["plain"][::2], atol=1e-3)
        assert not flows["together"][1].any()  # The still pair.


def test_a_leap_equals_its_iterations_one_by_one_in_fewer_passes(tmp_path):
    run_job("interpret_leaps", tmp_path / "flows.npz", interpreter=True)
    with np.load(tmp_path / "flows.npz") as found:
        assert end_point_error(found["flows1"], 0) > 0.25
        np.testing.assert_array_equal(found["flows4"], found["flows1"])
        assert found["passes1"] - found["passes4"] == 2 * 3


@pytest.mark.slow
def test_the_choice_of_a_launch_and_the_doctors_check_run_on_the_real_kernels():
    run_job("interpret_choice", interpreter=True)


@pytest.mark.slow
@pytest.mark.parametrize("capability", [70, 80, 90])
def test_the_kernels_compile(capability):
    run_job("compile_for", capability, interpreter=False)


def test_the_pyramid_equals_opencvs():
    import torch

    from posvc.flow.gpu.pyramid import build_pyramids

    frame = moving_texture(1, 42, 51)
    images, geometry = build_pyramids(torch.tensor(frame))
    expected = frame[0].astype(np.float32)
    assert len(geometry) == 5
    for height, width, offset in reversed(geometry.tolist()):
        grey = images[0, 0, offset : offset + height * width].view(height, width)
        np.testing.assert_allclose(grey, expected, atol=1e-3)
        expected = cv2.resize(expected, None, fx=0.8, fy=0.8)
