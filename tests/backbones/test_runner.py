import threading
import weakref

import numpy as np
import pytest
import torch

from posvc.backbones.base import fixed_windows
from posvc.backbones.runner import ClipFailure, ClipFrames, extract
from posvc.errors import PosvcError
from posvc.machine.prefetch import prefetch
from posvc.video.limits import BadVideo
from tests.backbones.helpers import MeanColour, clip_of, features_of


class Limited(MeanColour):
    """Records its batches, and runs out of memory beyond `limit` windows."""

    def __init__(self, limit=1000):
        super().__init__()
        self.limit, self.batches = limit, []

    def forward(self, batch):
        self.batches.append(len(batch))
        if len(batch) > self.limit:
            raise torch.OutOfMemoryError
        return super().forward(batch)


def ramp(length, start=0, side=8):
    """Frames whose brightness is their number."""
    return [np.full((side, side, 3), start + index, np.uint8) for index in range(length)]


def test_vectors_are_equally_spaced_and_the_map_is_their_mean():
    features = features_of(MeanColour(), ramp(100), steps=5, grid=2)
    assert features.sequence[:, 0].tolist() == [10, 30, 50, 70, 90]
    np.testing.assert_array_equal(features.map, np.full((3, 2, 2), 50))


def test_a_batch_spans_clips_and_each_clip_gets_its_own_frames():
    backbone = Limited()
    clips = [clip_of(ramp(3, start), str(start)) for start in (0, 100, 200)]
    found = {clip.id: clip.sequence[:, 0].tolist() for clip in extract(backbone, clips, 30, 2)}
    assert found == {"0": [0, 1, 2], "100": [100, 101, 102], "200": [200, 201, 202]}
    assert backbone.batches == [9]


def test_results_come_long_before_the_stream_of_clips_ends():
    clips = (clip_of(ramp(10), str(number)) for number in range(1000))
    assert next(extract(MeanColour(), clips, 30, 2)).id == "0"
    assert int(next(clips).id) < 100


def test_running_out_of_memory_halves_the_batch_and_loses_nothing():
    backbone = Limited(limit=5)
    assert features_of(backbone, ramp(16)).sequence[:, 0].tolist() == list(range(16))
    assert backbone.batches == [16, 8, 4, 4, 4, 4]


def test_running_out_of_memory_on_one_window_is_explained():
    with pytest.raises(PosvcError, match="even with one window"):
        features_of(Limited(limit=0), ramp(4))


def test_a_bad_clip_fails_alone_and_in_its_place():
    def breaks_off(_indices):
        yield from ramp(2, 50)
        raise BadVideo("the file is truncated")

    clips = [
        ClipFrames("broken", 4, breaks_off),
        ClipFailure("missing", "no such file"),
        ClipFrames("short", 4, lambda _indices: ramp(3)),
        clip_of(ramp(2), "good"),
    ]
    *failures, good = extract(MeanColour(), clips, 30, 2)
    assert failures == [
        ClipFailure("broken", "the file is truncated"),
        ClipFailure("missing", "no such file"),
        ClipFailure("short", "it ends before frame 4 of 4"),
    ]
    assert good.sequence[:, 0].tolist() == [0, 1]


def test_a_reader_is_run_to_its_end():
    def fails_at_the_end(_indices):
        yield from ramp(2)
        raise BadVideo("the last packet is damaged")

    results = list(extract(MeanColour(), [ClipFrames("a", 2, fails_at_the_end)], 30, 2))
    assert results == [ClipFailure("a", "the last packet is damaged")]


def test_each_wanted_frame_is_read_once_and_soon_let_go():
    class Windowed(MeanColour):
        def windows(self, length, steps):
            return fixed_windows(length, steps, size=8)

    asked, frames, most_alive = [], [], 0

    def read(indices):
        nonlocal most_alive
        for index in indices:
            frame = np.full((8, 8, 3), index, np.uint8)
            asked.append(index)
            frames.append(weakref.ref(frame))
            most_alive = max(most_alive, sum(ref() is not None for ref in frames))
            yield frame

    (features,) = extract(Windowed(), [ClipFrames("a", 204, read)], 30, 2)
    assert features.sequence[:, 0].tolist() == [*range(0, 200, 8), 196]
    assert asked == list(range(204))
    assert most_alive <= 2 * 8


def test_features_that_are_not_finite_are_never_passed_on():
    class Overflowing(MeanColour):
        def forward(self, batch):
            vectors, maps = super().forward(batch)
            return vectors / 0, maps

    with pytest.raises(PosvcError, match="NaN or infinity for clip clip"):
        features_of(Overflowing(), ramp(2))


def test_prefetch_works_ahead_of_its_consumer_but_not_far():
    made, third_is_made = [], threading.Event()

    def items():
        for number in range(100):
            made.append(number)
            if number == 2:
                third_is_made.set()
            yield number

    stream = prefetch(items(), ahead=2)
    assert next(stream) == 0
    assert third_is_made.wait(timeout=60)
    stream.close()
    assert made == [0, 1, 2]


def test_prefetch_delivers_an_error_after_the_items_before_it():
    stream = prefetch((1 / number for number in (1, 2, 0)), ahead=5)
    assert [next(stream), next(stream)] == [1, 0.5]
    with pytest.raises(ZeroDivisionError):
        next(stream)
