"""With a GPU backend, decoding, flow and compression each have a thread."""

import threading

import numpy as np
import pytest

from posvc.extraction import flow
from posvc.flow import tvl1
from posvc.flow.made_frames import moving_texture
from posvc.video.limits import BadVideo

FRAMES = moving_texture(12, 24, 32)


class Grey:
    seconds, length = 1.0, len(FRAMES)

    def __init__(self, broken_at=None):
        self.broken_at = broken_at

    def read(self, indices):
        for index in indices:
            if index == self.broken_at:
                raise BadVideo("cut short")
            yield FRAMES[index]


@pytest.fixture
def solving(monkeypatch):
    """The CPU stands in for the GPU, and signals each batch that it starts."""
    started = threading.Semaphore(0)

    def solve(frames, **options):
        started.release()
        return tvl1(frames, "cpu", threads=1)

    monkeypatch.setattr(flow, "tvl1", solve)
    monkeypatch.setattr(flow, "preferred_batch", lambda *_: 2)
    return started


def test_overlap_changes_no_field(solving):
    wanted = [0, 1, 2, 3, 4, 7, 8, 10]
    plain, overlapped = (flow.FlowTrack(Grey(), name, False, 1) for name in ("cpu", "triton"))
    np.testing.assert_array_equal(list(overlapped.read(wanted)), list(plain.read(wanted)))


def test_the_next_batch_is_solved_while_this_one_is_stored(solving):
    fields = flow.FlowTrack(Grey(), "triton", False, 1).read(range(11))
    next(fields)
    assert solving.acquire(timeout=60) and solving.acquire(timeout=60)


def test_a_bad_video_fails_as_it_does_without_threads(solving):
    with pytest.raises(BadVideo, match="cut short"):
        list(flow.FlowTrack(Grey(broken_at=6), "triton", False, 1).read(range(11)))
