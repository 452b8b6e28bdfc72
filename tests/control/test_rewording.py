"""The searches that keep the meaning, on models whose every probability is written out."""

from itertools import combinations, product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from posvc.inference.consensus import Poll, word_rarity
from posvc.inference.rewording import Reworder
from posvc.inference.steering import SteeredDecoder
from posvc.inference.templates import END
from posvc.inference.variants import Prefix, Word, placed
from posvc.inference.writer import tag_ids
from posvc.models.batch import padded
from posvc.models.interface import ModelDecoder
from posvc.models.tag_shares import tag_shares
from posvc.search.beam import beam_search, scored_captions
from posvc.settings.search import SearchSettings
from posvc.text.tagged import TaggedCaption
from posvc.text.vocabulary import Vocabulary

SEEN = {
    "a man is talking": ("ART NOUN VERB VERB", 40),
    "there is a man": ("ADV VERB ART NOUN", 10),
    "two men are talking": ("NUM NOUN VERB VERB", 6),
    "a small dog is chasing a red ball": ("ART ADJ NOUN VERB VERB ART ADJ NOUN", 2),
    "a small cat": ("ART ADJ NOUN", 3),
}
VOCABULARY = Vocabulary.from_captions(
    (
        TaggedCaption(tuple(text.split()), tuple(tags.split()), ())
        for text, (tags, times) in SEEN.items()
        for _ in range(times)
    ),
    1,
)
SHARES = tag_shares(VOCABULARY)
COUNTS = torch.tensor(
    [sum(VOCABULARY.tag_counts.get(w, {"": 1}).values()) for w in VOCABULARY.words]
)


def tabled(logits):
    """A decoder whose logits (V, positions, W) depend on the position alone."""

    def advance(context, state, previous, position):
        row = context[0][:, min(position, logits.shape[1] - 1), None]
        return row.expand(-1, previous.shape[1], -1), state

    return ModelDecoder(advance, (logits,), (torch.zeros(len(logits), 1),))


def obedient(templates):
    """It writes each tag's words as often as they were seen, whatever the video."""
    return tabled((SHARES * COUNTS + 1e-9).log()[padded([[*t, END] for t in templates], END)])


class Planner:
    """It knows which tags were seen to follow which, and ends a template at once."""

    def complete(self, videos, prefixes):
        return prefixes

    def template_decoder(self, videos):
        logits = torch.zeros(END + 1, END + 1)
        for template in VOCABULARY.templates:
            tags = [END, *tag_ids(template), END]
            logits[tags[:-1], tags[1:]] = 9

        def advance(context, state, previous, position):
            return logits[previous], state

        return ModelDecoder(advance, (), (torch.zeros(1, 1),))


REWORDER = Reworder(obedient, VOCABULARY, SHARES, SearchSettings(3, 12))


def ids(text):
    return tuple(VOCABULARY.encode(text.split()))


def text(words):
    return " ".join(VOCABULARY.decode(words))


def test_a_template_is_filled_with_what_the_samples_say_and_scored_without_the_gains():
    samples = [ids("a dog is chasing a ball"), ids("a small dog is chasing a cat")]
    poll = Poll(samples, None, VOCABULARY.decode, word_rarity(VOCABULARY))
    template = [tag_ids(("ART", "NOUN", "VERB", "VERB"))]
    (found,) = REWORDER.following(template, [poll])
    assert text(beam_search(obedient(template), 3, 12)[0]).startswith("a man")
    assert text(found.ids) == "a dog is chasing"
    chances = torch.tensor([1, 2 / 63, 52 / 106, 2 / 106])
    assert found.score == pytest.approx(chances.log().sum().item(), abs=1e-4)


@pytest.mark.parametrize(
    ("before", "prefix", "covers", "after"),
    [
        ("a dog is chasing a red ball", "ART ADJ NOUN", 2, "a small dog is chasing a red ball"),
        ("a dog is chasing a red ball", "ADV VERB ART", None, "there is a dog chasing a red ball"),
        ("a red ball", "ART NOUN", None, "a ball"),
        ("a red ball", "NUM", 1, "two red ball"),
    ],
)
def test_an_edit_keeps_the_captions_words_in_their_order(before, prefix, covers, after):
    tags = tag_ids(tuple(map(VOCABULARY.usual_tag, before.split())))
    asked = [Prefix(tag_ids(tuple(prefix.split())), covers)]
    (template,), (found,) = REWORDER.edited(Planner(), None, [ids(before)], [tags], asked)
    assert text(found.ids) == after
    assert list(template) == tag_ids(tuple(map(VOCABULARY.usual_tag, after.split())))


TAGS = st.integers(0, 2)


@given(st.lists(st.tuples(TAGS, st.integers(0, 9)), max_size=5), st.lists(TAGS, max_size=5))
def test_no_other_placing_keeps_more(pairs, template):
    words = [Word(n, *pair) for n, pair in enumerate(pairs)]
    most = max(
        sum(word.worth for word in kept)
        for size in range(len(words) + 1)
        for kept, tags in product(combinations(words, size), combinations(template, size))
        if tuple(word.tag for word in kept) == tags
    )
    found = sorted(placed(words, tuple(template)).items())
    assert sum(word.worth for _, word in found) == most
    assert all(template[position] == word.tag for position, word in found)
    assert [word.id for _, word in found] == sorted({word.id for _, word in found})


@pytest.mark.parametrize(("once", "expected"), [(False, "cat cat"), (True, "cat man")])
def test_a_word_gains_once_or_wherever_it_stands(once, expected):
    gains = torch.zeros(1, 2, len(VOCABULARY))
    gains[0, :, ids("cat")[0]] = torch.tensor([9.0, 8.0])
    decoder = SteeredDecoder(obedient([tag_ids(("NOUN", "NOUN"))]), gains, once)
    assert text(scored_captions(decoder, 4, 12, 1)[0][0].ids) == expected
