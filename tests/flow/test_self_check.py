import numpy as np
import pytest

from posvc.flow import tvl1
from posvc.flow.self_check import agrees


def plain(frames):
    return tvl1(frames, "cpu", threads=1)


def fails(frames):
    raise RuntimeError("out of registers")


def test_a_path_that_only_rounds_differently_is_trusted():
    assert agrees("It", lambda frames: plain(frames) + 1e-4, plain)


@pytest.mark.parametrize(
    ("fast", "reason"),
    [
        (lambda frames: plain(frames) * 0.9, "px off"),
        (lambda frames: plain(frames) * np.nan, "nan px off"),
        (fails, "out of registers"),
    ],
)
def test_a_wrong_or_failing_path_is_dropped_with_a_warning(fast, reason):
    with pytest.warns(UserWarning, match=reason):
        assert not agrees("It", fast, plain)
