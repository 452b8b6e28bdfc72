import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocoevalcap.cider.cider import Cider

from posvc.datasets.references import read_references
from posvc.metrics.cider import CiderD


def sentences(alphabet, shortest):
    return st.lists(st.sampled_from(alphabet), min_size=shortest, max_size=12)


def assert_equals_pycocoevalcap(references, candidates):
    truths = {i: [" ".join(words) for words in group] for i, group in enumerate(references)}
    results = {i: [" ".join(words)] for i, words in enumerate(candidates)}
    ours = CiderD(dict(enumerate(references))).score(range(len(candidates)), candidates)
    np.testing.assert_allclose(ours, Cider().compute_score(truths, results)[1], rtol=0, atol=1e-6)
    return ours


@settings(max_examples=200)
@given(
    st.lists(
        st.tuples(st.lists(sentences("abcd", 1), min_size=1, max_size=4), sentences("abcdxy", 0)),
        min_size=1,
        max_size=6,
    )
)
def test_equals_pycocoevalcap_on_any_text(clips):
    assert_equals_pycocoevalcap(*zip(*clips, strict=True))


def test_equals_pycocoevalcap_on_msvd(data, scn):
    captions = read_references(data / "msvd/annotations/sents_test_lc_nopunc.txt").captions
    references = [[text.split() for text in captions[clip]] for clip in scn]
    scores = assert_equals_pycocoevalcap(references, [text.split() for text in scn.values()])
    assert scores.mean() == pytest.approx(0.7767, abs=0.0005)


@pytest.mark.slow
def test_equals_pycocoevalcap_on_msrvtt(data):
    captions = read_references(data / "annotations/msrvtt/test_videodatainfo.json").captions
    results = json.loads((data / "golden/faulkner_lstm1_msrvtt_test.json").read_text())
    assert_equals_pycocoevalcap(
        [[t.split() for t in captions[f"video{r['image_id']}"]] for r in results["predictions"]],
        [result["caption"].split() for result in results["predictions"]],
    )


def test_a_score_does_not_depend_on_its_batch():
    cider = CiderD({"a": [[1, 2, 3, 4], [1, 2, 5]], "b": [[1, 6, 7]], "c": [[8, 2, 3]]})
    clips, candidates = ["b", "a", "a", "a"], [[1, 6, 9], [1, 2, 3, 9, 9], [], [10, 2, 5]]
    alone = [cider.score([c], [words])[0] for c, words in zip(clips, candidates, strict=True)]
    assert cider.score(clips, candidates).tolist() == pytest.approx(alone)
    assert [score > 0 for score in alone] == [True, True, False, True]
    assert cider.score([], []).shape == (0,)
