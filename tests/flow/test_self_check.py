"""The trial, and Triton's choice of a launch, with the CPU in the place of the kernels."""

from collections import Counter

import numpy as np
import pytest

from posvc.errors import Fallback, PosvcError
from posvc.flow import tvl1
from posvc.flow.self_check import Trial


def right(frames):
    return tvl1(frames, "cpu", threads=1)


def fails(frames):
    raise RuntimeError("out of registers")


def wrong_past_64_columns(frames):
    return right(frames) * (np.arange(frames.shape[2]) < 64)[:, None]


@pytest.mark.parametrize(
    ("plain", "reason"),
    [
        (wrong_past_64_columns, "px off"),
        (lambda frames: right(frames) * np.nan, "nan px off"),
        (fails, "out of registers"),
    ],
)
def test_a_backend_that_is_wrong_at_this_size_is_an_error_with_a_cure(plain, reason):
    with pytest.raises(PosvcError, match=f"'triton' .*{reason}.* 96x24. Set flow.backend to cpu"):
        Trial("triton", plain, 24, 96)


def test_the_plain_way_may_round_otherwise_than_the_cpu_but_a_faster_way_not_otherwise_than_it():
    trial = Trial("triton", lambda frames: right(frames) + 0.01, 24, 32)
    assert trial.admits("It", lambda frames: right(frames) + 0.01)
    with pytest.warns(Fallback, match="px off"):
        assert not trial.admits("It", lambda frames: right(frames) + 0.01001)


class Card:
    """Each launch is faster than the one before it in the list."""

    def __init__(self, tuning):
        self.launches = [tuning.PLAIN, *tuning.OTHERS]
        self.faults, self.timed, self.now = {}, Counter(), 0.0

    def flows_of(self, frames, launch):
        return self.faults.get(launch, right)(frames)

    def solve(self, frames, launch):
        self.timed[launch] += 1
        self.now += 10 - self.launches.index(launch)


@pytest.fixture
def card(monkeypatch):
    tuning = pytest.importorskip("posvc.flow.gpu.tuning")
    card = Card(tuning)
    patches = {"flows_of": card.flows_of, "solve": card.solve, "perf_counter": lambda: card.now}
    for name, value in (patches | {"uploaded": np.asarray, "_fastest_first": {}}).items():
        monkeypatch.setattr(tuning, name, value)
    card.best = tuning.best_launch
    yield card
    tuning.best_launch.cache_clear()


def test_the_fastest_launch_that_is_right_is_taken_and_a_wrong_one_is_never_timed(card):
    *_, third, second, first = card.launches
    card.faults = {first: fails, second: lambda frames: right(frames) * 1.001}
    with pytest.warns(Fallback) as said:
        assert card.best(24, 32) == third
    assert len(said) == 2
    assert [*card.timed] == card.launches[:-2]


def test_a_like_size_is_tried_again_but_not_timed_again(card):
    *_, second, first = card.launches
    card.faults = {first: wrong_past_64_columns}
    assert card.best(20, 64) == first
    card.timed.clear()
    with pytest.warns(Fallback, match="px off"):
        assert card.best(20, 96) == second
    assert not card.timed
