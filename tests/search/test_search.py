from collections import Counter
from itertools import product

import pytest
import torch

from posvc.models.batch import Captions
from posvc.search.beam import beam_search, best_captions
from posvc.search.ensemble import Ensemble
from posvc.search.simple import greedy, sample
from posvc.text.vocabulary import BOS, EOS, PAD, UNK
from tests.gfn.tiny import make_model, make_videos

VIDEOS = make_videos()
REAL_WORDS = (4, 5, 6)
LIMIT = 4
EVERY_CAPTION = [list(c) for n in range(1, LIMIT + 1) for c in product(REAL_WORDS, repeat=n)]


def tiny_model(seed):
    """Sharp, and slow to end, so that the best captions differ in length and from the greedy."""
    model = make_model(words=7, seed=seed)
    model.description.output.weight.data *= 8
    model.description.output.bias.data[[PAD, BOS, UNK]] -= 8
    return model


@torch.no_grad()
def ranking(models, video):
    """Every caption, the likeliest first, scored by teacher forcing and not by the step."""
    captions = Captions.of([video] * len(EVERY_CAPTION), EVERY_CAPTION)
    each = torch.stack([model.word_log_probs(VIDEOS, captions) for model in models])
    scores = each.double().exp().mean(0).log().sum(1)
    return [EVERY_CAPTION[index] for index in scores.argsort(descending=True)]


@torch.no_grad()
def textbook_beam(model, video, width):
    """With lists, no batch and no early stop."""
    alive, ended = [(0.0, [])], []
    for position in range(LIMIT + 1):
        choices = [*(REAL_WORDS if position < LIMIT else ()), *([EOS] if position else ())]
        longer = []
        for score, words in alive:
            log_probs = model.word_logits(VIDEOS, Captions.of([video], [words]))[-1].log_softmax(0)
            longer += [(score + float(log_probs[word]), [*words, word]) for word in choices]
        kept = sorted(longer, reverse=True)[:width]
        ended += [(score, words[:-1]) for score, words in kept if words[-1] == EOS]
        alive = [(score, words) for score, words in kept if words[-1] != EOS]
    return max(ended)[1]


@pytest.mark.parametrize("seeds", [[0], [1], [2], [3], [0, 1], [2, 3, 4]])
def test_a_wide_beam_equals_exhaustive_search(seeds):
    models = [tiny_model(seed) for seed in seeds]
    expected = [ranking(models, video) for video in range(len(VIDEOS))]

    def decoder():
        return Ensemble([model.decoder(VIDEOS) for model in models])

    assert beam_search(decoder(), 200, LIMIT) == [ranked[0] for ranked in expected]
    assert best_captions(decoder(), 200, LIMIT, 10) == [ranked[:10] for ranked in expected]


@pytest.mark.parametrize(("seed", "width"), list(product(range(3), (2, 3))))
def test_a_narrow_beam_equals_the_textbook_algorithm(seed, width):
    model = tiny_model(seed)
    expected = [textbook_beam(model, video, width) for video in range(len(VIDEOS))]
    assert beam_search(model.decoder(VIDEOS), width, LIMIT) == expected


@pytest.mark.parametrize("seed", range(4))
def test_greedy_search_is_a_beam_of_one(seed):
    model = tiny_model(seed)
    assert greedy(model.decoder(VIDEOS), 9) == beam_search(model.decoder(VIDEOS), 1, 9)


def test_fewer_captions_come_back_when_there_are_no_more():
    found = best_captions(tiny_model(0).decoder(VIDEOS), 10, 1, 10)
    assert [sorted(captions) for captions in found] == [[[4], [5], [6]]] * len(VIDEOS)


SEARCHES = [greedy, sample, lambda decoder, limit: beam_search(decoder, 5, limit)]


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("favourite", [PAD, BOS, EOS, UNK])
def test_captions_are_never_empty_and_hold_no_marker(search, favourite):
    model = tiny_model(0)
    model.description.output.bias.data[favourite] = 200
    for caption in search(model.decoder(VIDEOS), LIMIT):
        assert caption in EVERY_CAPTION


@pytest.mark.parametrize("search", SEARCHES)
def test_a_model_that_never_ends_is_cut_off(search):
    model = tiny_model(0)
    model.description.output.bias.data[EOS] = -200
    assert [len(caption) for caption in search(model.decoder(VIDEOS), 6)] == [6] * len(VIDEOS)


@pytest.mark.parametrize("temperature", [1, 0.3])
@torch.no_grad()
def test_samples_follow_each_videos_probabilities(temperature):
    model, count = make_model(words=7), 4000
    drawn = sample(model.decoder(VIDEOS), 2, count, temperature)
    for video in range(len(VIDEOS)):
        seen = Counter(map(tuple, drawn[video * count : (video + 1) * count]))
        for first in REAL_WORDS:
            logits = model.word_logits(VIDEOS, Captions.of([video], [[first]])) / temperature
            chance = logits[0, list(REAL_WORDS)].softmax(0)[first - 4]
            then = logits[1, [EOS, *REAL_WORDS]].softmax(0)
            shares = [seen[(first, *rest)] / count for rest in [(), (4,), (5,), (6,)]]
            assert shares == pytest.approx((chance * then).tolist(), abs=0.03)
