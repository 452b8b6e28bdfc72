"""The adapter against a stand-in with the signatures that OpenCV documents for cv2.cuda.

As on a GPU, work in a stream happens late: only when the stream is waited for.
"""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from benchmarks.rendered_frames import moving_texture
from posvc.flow import tvl1

DOCUMENTED_DEFAULTS = {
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
    uploads = 0

    def upload(self, arr, stream):
        GpuMat.uploads += 1
        stream.queue.append(lambda: setattr(self, "data", arr.copy()))

    def download(self, stream, dst):
        # OpenCV would quietly write to a new array instead of one that does not fit.
        assert dst.flags.c_contiguous
        stream.queue.append(lambda: np.copyto(dst, self.data, casting="no"))
        return dst


class Solver:
    @classmethod
    def create(cls, **arguments):
        assert arguments == DOCUMENTED_DEFAULTS
        return cls()

    def calc(self, I0, I1, flow, stream):
        def compute():
            flow.data = tvl1(np.stack([I0.data, I1.data]), "cpu")[0]

        stream.queue.append(compute)
        return flow


def test_uploads_each_frame_once_and_downloads_every_pair(monkeypatch):
    cuda = SimpleNamespace(
        OpticalFlowDual_TVL1=Solver,
        GpuMat=GpuMat,
        Stream=Stream,
        getCudaEnabledDeviceCount=lambda: 1,
    )
    monkeypatch.setattr(cv2, "cuda", cuda)
    monkeypatch.setattr(GpuMat, "uploads", 0)
    frames = moving_texture(5, 30, 40)
    np.testing.assert_array_equal(tvl1(frames, "opencv-cuda"), tvl1(frames, "cpu"))
    assert GpuMat.uploads == 5


@pytest.mark.parametrize(
    ("method", "signature"),
    [("upload", "upload(arr, stream)"), ("download", "download(stream[, dst])")],
)
def test_the_stand_in_copies_the_installed_bindings(method, signature):
    assert signature in getattr(cv2.cuda.GpuMat, method).__doc__
