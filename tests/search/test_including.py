from dataclasses import dataclass
from itertools import product

import pytest
import torch

from posvc.errors import PosvcError
from posvc.inference.captions import caption_videos
from posvc.inference.request import parse_request
from posvc.models.batch import Captions
from posvc.search.including import Required, captions_including
from posvc.settings.search import SearchSettings
from posvc.text.vocabulary import Vocabulary
from tests.gfn.tiny import make_model, make_videos

VIDEOS, LIMIT = make_videos(), 4
MARKERS = ("<pad>", "<bos>", "<eos>", "<unk>")
WORDS = Vocabulary((*MARKERS, "a", "dog", "runs"), {}, {})


@dataclass(frozen=True)
class Pieces(Vocabulary):
    """As in byte-pair encoding, a piece carries the space before it."""

    def encode(self, words):
        text, ids = " ".join(words), []
        while text:
            piece = max((each for each in self.words if text.startswith(each)), key=len)
            text, ids = text[len(piece) :], [*ids, self.words.index(piece)]
        return ids

    def decode(self, ids):
        return "".join(self.words[each] for each in ids).split()


PIECES = Pieces((*MARKERS, "do", " do", "g", "s", " s"), {}, {})


def sharp_model(vocabulary, seed=0):
    model = make_model(words=len(vocabulary), seed=seed)
    model.description.output.weight.data *= 8
    return model


@torch.no_grad()
def ranking(model, vocabulary, video, phrases=()):
    """Every caption that holds the phrases, with its teacher-forced score, the likeliest first."""
    ids = range(len(MARKERS), len(vocabulary))
    every = [list(each) for size in range(1, LIMIT + 1) for each in product(ids, repeat=size)]
    texts = (f" {' '.join(vocabulary.decode(each))} " for each in every)
    fitting = [
        each
        for each, text in zip(every, texts, strict=True)
        if all(f" {phrase} " in text for phrase in phrases)
    ]
    scores = model.word_log_probs(VIDEOS, Captions.of([video] * len(fitting), fitting)).sum(1)
    return sorted(zip(fitting, scores.tolist(), strict=True), key=lambda pair: -pair[1])


def search(model, vocabulary, phrases, width, count):
    required = Required(vocabulary, [phrase.split() for phrase in phrases])
    return captions_including(model.decoder(VIDEOS), required, width, LIMIT, count)


@pytest.mark.parametrize(
    ("vocabulary", "phrases"),
    [(WORDS, ["dog"]), (WORDS, ["runs", "a"]), (WORDS, ["dog dog runs"]), (PIECES, ["dog", "s"])],
)
def test_a_wide_grid_equals_exhaustive_search(vocabulary, phrases):
    model = sharp_model(vocabulary)
    for video, found in enumerate(search(model, vocabulary, phrases, 700, 3)):
        ids, scores = zip(*ranking(model, vocabulary, video, phrases)[:3], strict=True)
        assert [each.ids for each in found] == list(ids)
        assert [each.score for each in found] == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_a_beam_of_one_holds_an_unlikely_word_and_not_its_plural(seed):
    model = sharp_model(PIECES, seed)
    model.description.output.bias.data[PIECES.words.index("g")] -= 50
    model.description.output.bias.data[PIECES.words.index("s")] += 50
    for (found,) in search(model, PIECES, ["dog"], 1, 1):
        assert "dog" in PIECES.decode(found.ids)


def test_the_n_best_are_the_likeliest_different_texts():
    model, wide = sharp_model(PIECES), SearchSettings(700, LIMIT)
    for video, found in enumerate(caption_videos([model], PIECES, VIDEOS, wide, n_best=6)):
        likeliest = {}
        for ids, score in ranking(model, PIECES, video):
            likeliest.setdefault(" ".join(PIECES.decode(ids)), score)
        assert [each.text for each in found] == list(likeliest)[:6]
        assert [each.score for each in found] == pytest.approx([*likeliest.values()][:6], abs=1e-4)


def test_a_consensus_caption_has_the_score_that_beam_search_gives_it():
    models = [sharp_model(WORDS, seed) for seed in range(2)]
    agreed = caption_videos(models, WORDS, VIDEOS, SearchSettings(1, 3, "consensus", 8))
    ranked = caption_videos(models, WORDS, VIDEOS, SearchSettings(50, 3), n_best=50)
    for (caption,), others in zip(agreed, ranked, strict=True):
        scores = {each.text: each.score for each in others}
        assert caption.score == pytest.approx(scores[caption.text], abs=1e-4)


def test_strict_tags_place_an_included_word_or_have_no_room_for_it():
    counts = {"a": {"ART": 1}, "dog": {"NOUN": 1}, "runs": {"NOUN": 1, "VERB": 99}}
    vocabulary, model = Vocabulary(WORDS.words, counts, {}), sharp_model(WORDS)
    asked = [model], vocabulary, VIDEOS, SearchSettings(2, LIMIT)
    request = parse_request("ART NOUN", strict=True)
    found = caption_videos(*asked, request, include=[["runs"]])
    assert {caption.text for (caption,) in found} == {"a runs"}
    with pytest.raises(PosvcError, match="No caption has room"):
        caption_videos(*asked, request, include=[["runs"], ["dog"]])


def test_an_unknown_word_is_named():
    with pytest.raises(PosvcError, match="cannot write 'zebra'"):
        Required(WORDS, [["a", "zebra"]])
