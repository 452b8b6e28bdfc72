"""The adapter against a stand-in, and the stand-in against a build from `make opencv-cuda`.

As in cudaoptflow's tvl1flow.cpp, `calc` waits for its stream and works in the solver's own
buffers. Copies happen late: only when their stream is waited for.
"""

import threading
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from posvc.errors import PosvcError
from posvc.flow import opencv, parameters, tvl1
from posvc.flow.made_frames import moving_texture
from tests.flow.measures import end_point_error

needs_the_build = pytest.mark.skipif(
    not hasattr(cv2.cuda, "OpticalFlowDual_TVL1"), reason="this OpenCV has no CUDA"
)
DEFAULTS = {
    "tau": 0.25,
    "lambda_": 0.15,
    "theta": 0.3,
    "nscales": 5,
    "warps": 5,
    "epsilon": 0.01,
    "iterations": 300,
    "scaleStep": 0.8,
    "gamma": 0.0,
    "useInitialFlow": False,
}


class Stream:
    def __init__(self):
        self.queue = []

    def waitForCompletion(self):
        while self.queue:
            self.queue.pop(0)()


class GpuMat:
    def upload(self, arr, stream):
        stream.queue.append(lambda: setattr(self, "data", arr.copy()))

    def download(self, stream, dst):
        # OpenCV would quietly write to a new array instead of one that does not fit.
        assert dst.flags.c_contiguous
        stream.queue.append(lambda: np.copyto(dst, self.data, casting="no"))
        return dst


class Solver:
    @classmethod
    def create(cls, **arguments):
        assert arguments == DEFAULTS
        return cls()

    def calc(self, I0, I1, flow, stream):
        self.buffer = I0
        stream.waitForCompletion()
        self.meanwhile()
        flow.data = tvl1(np.stack([self.buffer.data, I1.data]), "cpu", threads=1)[0]
        return flow

    def meanwhile(self):
        pass


@pytest.fixture
def stand_in(monkeypatch):
    cuda = SimpleNamespace(
        OpticalFlowDual_TVL1=Solver,
        GpuMat=GpuMat,
        Stream=Stream,
        getCudaEnabledDeviceCount=lambda: 1,
    )
    monkeypatch.setattr(cv2, "cuda", cuda)
    yield
    opencv.trusted_streams.cache_clear()


@pytest.mark.parametrize("count", [2, 11])
def test_every_pair_comes_back_in_its_place(stand_in, count):
    frames = moving_texture(count, 30, 40)
    np.testing.assert_array_equal(tvl1(frames, "opencv-cuda"), tvl1(frames, "cpu"))


def test_four_pairs_are_in_flight_at_once(stand_in, monkeypatch):
    assert opencv.trusted_streams(30, 40) == 4
    monkeypatch.setattr(Solver, "meanwhile", threading.Barrier(4, timeout=60).wait)
    frames = moving_texture(9, 30, 40)
    np.testing.assert_array_equal(tvl1(frames, "opencv-cuda"), tvl1(frames, "cpu"))


def test_a_solver_that_agrees_only_with_itself_is_refused(stand_in, monkeypatch):
    calc = Solver.calc
    monkeypatch.setattr(Solver, "calc", lambda self, a, b, *rest: calc(self, b, a, *rest))
    with pytest.raises(PosvcError, match=r"'opencv-cuda' was .* px off .* 40x30"):
        tvl1(moving_texture(2, 30, 40), "opencv-cuda")


@needs_the_build
def test_the_real_solver_takes_our_arguments_and_they_are_its_defaults():
    create = cv2.cuda.OpticalFlowDual_TVL1.create
    names = (
        "Tau Lambda Theta NumScales NumWarps Epsilon NumIterations ScaleStep Gamma UseInitialFlow"
    )
    for solver in create(), create(**opencv.SHARED_ARGUMENTS, iterations=parameters.ITERATIONS):
        assert [getattr(solver, f"get{name}")() for name in names.split()] == [*DEFAULTS.values()]
    assert "calc(I0, I1, flow[, stream]) -> flow" in solver.calc.__doc__


@needs_the_build
@pytest.mark.gpu
def test_the_real_build_agrees_with_the_cpu():
    frames = moving_texture(9, 256, 340)
    assert end_point_error(tvl1(frames, "opencv-cuda"), tvl1(frames, "cpu")) < 0.1
    assert opencv.trusted_streams(256, 340) == opencv.STREAMS


@pytest.mark.parametrize(
    ("method", "signature"),
    [("upload", "upload(arr, stream)"), ("download", "download(stream[, dst])")],
)
def test_the_stand_in_copies_the_installed_bindings(method, signature):
    assert signature in getattr(cv2.cuda.GpuMat, method).__doc__
