import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from posvc.errors import PosvcError
from posvc.inference.captions import caption_videos
from posvc.inference.consensus import Poll, word_rarity
from posvc.metrics.cider import CiderD
from posvc.models.batch import Captions, Videos
from posvc.models.interface import Lent
from posvc.search.ensemble import Ensemble
from posvc.search.simple import sample_at
from posvc.settings.search import SearchSettings
from posvc.text.vocabulary import BOS, EOS, PAD, UNK, Vocabulary
from tests.gfn.tiny import make_clips, make_model
from tests.training.toy import ASGN, GFN, SA_LSTM, build_model, tag

CLIPS = make_clips()
SENTENCES = ["a cat is running", "a dog is running", "a small cat", "a fox"]
VOCABULARY = Vocabulary.from_captions(map(tag, SENTENCES), 1)
SEARCH = SearchSettings(1, 6, "consensus", samples=24)
RARITY = {"a": 0.0, "b": 0.4, "c": 1.0, "d": 2.5}


def plain_cider(candidate, references, rarity):
    """CIDEr-D's formula, with each n-gram weighed as its rarest word."""

    def vector(words, n):
        grams = Counter(words[i : i + n] for i in range(len(words) - n + 1))
        return {gram: times * max(map(rarity, gram)) for gram, times in grams.items()}

    total = 0
    for reference in references:
        for n in range(1, 5):
            ours, theirs = vector(candidate, n), vector(reference, n)
            shared = sum(min(ours[g], theirs[g]) * theirs[g] for g in ours.keys() & theirs.keys())
            norms = math.hypot(*ours.values()) * math.hypot(*theirs.values())
            total += (
                shared / (norms or 1) * math.exp(-((len(candidate) - len(reference)) ** 2) / 72)
            )
    return total


@torch.no_grad()
def plain_sample(models, video, quantiles, temperature=1.0):
    """One sample, by teacher forcing and not by the step."""
    words = []
    for quantile in quantiles:
        written = Captions.of([0], [words])
        chances = sum(m.word_logits(video, written)[-1].double().softmax(0) for m in models)
        chances = chances ** (1 / temperature)
        chances[[PAD, BOS, UNK, *([] if words else [EOS])]] = 0
        word = int((chances.cumsum(0) / chances.sum() < quantile).sum())
        if word == EOS:
            break
        words.append(word)
    return words


def most_typical(captions, rarity):
    return captions.index(Poll(captions, None, tuple, rarity).best(captions))


def written(models, clips, search=SEARCH):
    return [
        found[0].words for found in caption_videos(models, VOCABULARY, Videos.of(clips), search)
    ]


@given(st.lists(st.text("abcd", min_size=1, max_size=7).map(tuple), min_size=1, max_size=9))
def test_the_most_typical_caption_has_the_best_cider_against_them_all(captions):
    scores = [plain_cider(caption, captions, RARITY.get) for caption in captions]
    assert scores[most_typical(captions, RARITY.get)] == pytest.approx(max(scores))


def test_agreement_on_a_rare_word_beats_the_commonest_sentence():
    vague, exact = (
        ["a is a"] * 3,
        ["a cat is", "a cat is running", "cat is running", "a small cat is"],
    )
    captions = [tuple(each.split()) for each in vague + exact + ["cat is"]]
    rarity = word_rarity(VOCABULARY)
    assert [rarity(word) for word in ("a", "cat", "fox")] == [math.log(5 / n) for n in (4, 2, 1)]
    assert "cat" in captions[most_typical(captions, rarity)]


@pytest.mark.parametrize(("weight", "winner"), [(0.1, "a cat"), (1.0, "a dog")])
def test_lent_captions_vote_by_their_weight(weight, winner):
    cat, dog, fox = (tuple(VOCABULARY.encode(["a", noun])) for noun in ("cat", "dog", "fox"))
    lent = Lent([dog], np.array([weight]), CiderD({0: [cat], 1: [dog], 2: [fox]}))
    poll = Poll([cat, cat, dog], lent, VOCABULARY.decode, word_rarity(VOCABULARY))
    assert VOCABULARY.decode(poll.best(poll.samples)) == winner.split()


SOME = st.lists(st.text("abcd", min_size=1, max_size=7), min_size=1, max_size=5)


@given(SOME, SOME, SOME)
def test_scores_against_given_references_equal_those_against_a_clips_own(one, other, candidates):
    cider, even = CiderD({0: one, 1: other, 2: ["ab"]}), np.full(len(one), 1 / len(one))
    expected = cider.score([0] * len(candidates), candidates)
    assert cider.against(one, even, candidates) == pytest.approx(expected)


@pytest.mark.parametrize(("seeds", "temperature"), [([0], 1.0), ([1, 2], 0.6)])
def test_samples_that_share_hypotheses_equal_those_drawn_one_by_one(seeds, temperature):
    models, video = [make_model(words=7, seed=seed) for seed in seeds], Videos.of(CLIPS[:1])
    quantiles = 1 - torch.rand(20, 4)
    found = sample_at(Ensemble([m.decoder(video) for m in models]), quantiles, temperature)
    assert found == [plain_sample(models, video, row, temperature) for row in quantiles]
    assert len(set(map(len, found))) > 1


def test_a_caption_is_the_best_of_the_seeded_samples():
    model, search = make_model(), replace(SEARCH, samples=12, temperature=0.8)
    quantiles = 1 - torch.rand(12, 6, generator=torch.Generator().manual_seed(0))
    drawn = [plain_sample([model], Videos.of(CLIPS[2:3]), row, 0.8) for row in quantiles]
    samples, rarity = [tuple(VOCABULARY.decode(ids)) for ids in drawn], word_rarity(VOCABULARY)
    expected = max(samples, key=lambda sample: plain_cider(sample, samples, rarity))
    assert written([model], CLIPS, search)[2] == expected


@pytest.mark.parametrize("settings", [GFN, replace(GFN, guidance="control"), SA_LSTM, ASGN])
def test_a_caption_depends_on_neither_its_batch_nor_the_random_state(settings):
    torch.manual_seed(0)
    model = build_model(settings, (4, 3), len(VOCABULARY)).eval()
    for parameter in model.parameters():
        parameter.data.normal_(std=0.4)
    maps = [[np.resize(stream, (stream.shape[1], 2, 2)) for stream in clip] for clip in CLIPS]
    clips = maps if settings is ASGN else CLIPS
    state = torch.get_rng_state()
    together = written([model], clips)
    assert torch.equal(state, torch.get_rng_state())
    torch.manual_seed(1)
    assert together == [written([model], [clip])[0] for clip in clips]
    assert len(set(together)) > 1


def test_a_model_with_nan_is_named():
    model = make_model()
    model.description.output.bias.data[5] = torch.nan
    with pytest.raises(PosvcError, match="Look for NaN"):
        written([model], CLIPS)
