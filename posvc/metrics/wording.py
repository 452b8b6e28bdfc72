"""What the captions say of themselves: how varied and how long they are, and what they invent."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from posvc.metrics.scores import Scores
from posvc.settings.tables import DISTINCT, LENGTH, NOVEL, UNSUPPORTED, WORDS_USED
from posvc.text.tagging import words

Words = tuple[str, ...]


def with_wording(
    scores: Scores,
    captions: Sequence[str],
    references: Sequence[Sequence[str]],
    training: Iterable[str] = (),
) -> Scores:
    """`captions` and `references` follow `scores.clips`. With no `training`, nothing is novel.

    A caption or a word that k clips share counts 1/k for each. So the clips' values add up to the
    number of distinct ones, and a bootstrap draw that repeats a clip is not taken for less varied.
    """
    said = list(map(words, captions))
    repeats, uses = Counter(said), Counter(word for caption in said for word in set(caption))
    seen = set(map(words, training))
    nouns, unsupported = np.array(_count_nouns(said, references), np.float64).T
    values = {
        DISTINCT: [1 / repeats[caption] for caption in said],
        NOVEL: [caption not in seen for caption in said] if seen else None,
        WORDS_USED: [sum(1 / uses[word] for word in sorted(set(caption))) for caption in said],
        LENGTH: list(map(len, said)),
        UNSUPPORTED: unsupported / np.maximum(nouns, 1),
    }
    known = {name: np.array(each, np.float64) for name, each in values.items() if each is not None}
    return replace(scores, further=scores.further | known, nouns=nouns)


def _count_nouns(
    said: Sequence[Words], references: Sequence[Sequence[str]]
) -> list[tuple[int, int]]:
    """Each caption's nouns, and how many of them no reference has in any inflection."""
    from textblob.en import lexicon, parser  # slow to import

    from posvc.text.inflection import stems

    @cache
    def nouns_of(caption: Words) -> list[str]:
        # Not the dataset's tagger: this needs no download, and means the same on every dataset.
        # Without Brill's rules of context, it would take "is cooking" for a noun.
        tagged = lexicon.context.apply([list(pair) for pair in parser.find_tags(list(caption))])
        return [word for word, tag in tagged if tag.startswith("NN")]

    counts = []
    for nouns, written in zip(map(nouns_of, said), references, strict=True):
        known = {stem for text in written for word in words(text) for stem in stems(word)}
        counts.append((len(nouns), sum(not stems(noun) & known for noun in nouns)))
    return counts
