"""Whatever is asked of a sound model and a sound video ends in captions or in a PosvcError."""

from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posvc import Captioner, PosvcError
from posvc.text.tagging import words
from tests.inference.folders import make_folder
from tests.video.films import shots

FRAMES = np.stack(shots([1, 1], 5))
SECONDS = st.none() | st.floats(0, 2.5) | st.floats()
COUNTS = st.none() | st.integers(1, 5) | st.sampled_from([-1, 0, 10**30])
PHRASES = st.sampled_from(["cat", "Small dog!", "a a a", "is running"]) | st.text(max_size=3)


@pytest.fixture(scope="module")
def captioner(tmp_path_factory):
    return Captioner.load(make_folder(tmp_path_factory.mktemp("requests") / "model"))


@pytest.fixture(scope="module")
def features(captioner):
    return captioner.features(FRAMES)


@given(COUNTS, COUNTS, st.lists(PHRASES, max_size=2))
def test_any_search(captioner, features, beam, n_best, include):
    with suppress(PosvcError):
        for found in captioner.captions(features, beam=beam, n_best=n_best, include=include):
            assert all(f" {' '.join(words(each))} " in f" {found} " for each in include)
            assert found.score < 0


@given(
    SECONDS, SECONDS, st.floats(min_value=1) | st.floats(max_value=0), st.sampled_from([5, 1e308])
)
def test_any_span(captioner, start, end, longest, fps):
    with suppress(PosvcError):
        found = list(captioner.timed(FRAMES, start=start, end=end, longest=longest, fps=fps))
        assert found[0].start == (start or 0)
        assert found[-1].end <= len(FRAMES) / fps
        assert all(a.end == b.start and a.caption != b.caption for a, b in pairwise(found))
