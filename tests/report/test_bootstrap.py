"""Intervals and tests, against normal theory and against a plain loop over pycocoevalcap."""

import random
from statistics import NormalDist

import numpy as np
import pytest
from pycocoevalcap.bleu.bleu_scorer import BleuScorer

from posvc.report.tables.bootstrap import estimate, shared_clips
from tests.report.results import garble, scores_of, sentences

TRUTH = sentences(200)
CLIPS = sorted(TRUTH)


def scored(errors, seed, truth=TRUTH):
    return scores_of(garble(truth, errors, seed), truth)


def standard_error(values):
    return values.std(ddof=1) / np.sqrt(len(values))


def test_the_interval_of_a_mean_over_seeds_follows_normal_theory():
    seeds = [scored(0.3, 1), scored(0.4, 2)]
    per_clip = 100 * np.mean([scores.per_clip["CIDEr"] for scores in seeds], axis=0)
    mean, error = per_clip.mean(), standard_error(per_clip)
    found = estimate(seeds, CLIPS)["CIDEr"]
    assert found.value == pytest.approx(mean)
    expected = (mean - 1.96 * error, mean + 1.96 * error)
    assert found.interval == pytest.approx(expected, abs=0.2 * error)


def test_the_interval_of_bleu_matches_rescoring_each_draw():
    truth = sentences(40)
    captions, chance = garble(truth, 0.3, 1), random.Random(5)
    cooked = {clip: BleuScorer(captions[clip], [truth[clip]]) for clip in truth}
    draws = []
    for _ in range(2000):
        scorer = BleuScorer()
        for clip in chance.choices(list(truth), k=len(truth)):
            scorer += cooked[clip]
        draws.append(100 * scorer.compute_score(option="closest")[0][3])
    found = estimate([scores_of(captions, truth)], sorted(truth))["Bleu_4"]
    expected = tuple(np.percentile(draws, [2.5, 97.5]))
    assert found.interval == pytest.approx(expected, abs=0.25 * np.std(draws))


@pytest.mark.parametrize("errors", [0.24, 0.27, 0.3, 0.33])
def test_p_follows_the_paired_z_test(errors):
    after, before = scored(errors, 1), scored(0.3, 2)
    gains = after.per_clip["ROUGE_L"] - before.per_clip["ROUGE_L"]
    expected = 2 * NormalDist().cdf(-abs(gains.mean()) / standard_error(gains))
    gain = estimate([after], CLIPS)["ROUGE_L"] - estimate([before], CLIPS)["ROUGE_L"]
    assert gain.p_value == pytest.approx(expected, rel=0.15, abs=0.01)


def test_pairing_finds_a_small_gain_that_the_intervals_hide():
    captions = garble(TRUTH, 0.3, 1)
    mended = captions | {clip: TRUTH[clip] for clip in CLIPS[:8]}
    after, before = (estimate([scores_of(c, TRUTH)], CLIPS)["CIDEr"] for c in (mended, captions))
    assert after.interval[0] < before.interval[1]
    assert (after - before).p_value < 0.01
    assert (before - after).p_value == (after - before).p_value


def test_a_model_does_not_differ_from_itself():
    gain = estimate([scored(0.3, 1)], CLIPS)["METEOR"] - estimate([scored(0.3, 1)], CLIPS)["METEOR"]
    assert (gain.value, gain.interval, gain.p_value) == (0, (0, 0), 1)


def test_only_the_clips_that_both_scored_are_drawn():
    whole = scored(0.3, 1)
    part = scores_of({clip: TRUTH[clip] for clip in CLIPS[50:]}, TRUTH)
    clips = shared_clips([whole, part])
    assert clips == CLIPS[50:]
    expected = 100 * whole.per_clip["ROUGE_L"][50:].mean()
    assert estimate([whole], clips)["ROUGE_L"].value == pytest.approx(expected)
