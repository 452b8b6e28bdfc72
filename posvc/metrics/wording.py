"""What the captions say of themselves: how varied and how long they are, and what they invent."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from posvc.metrics.scores import Scores
from posvc.settings.corpus import TaggerSettings
from posvc.settings.tables import DISTINCT, LENGTH, NOVEL, UNSUPPORTED, WORDS_USED
from posvc.text.taggers import load_tagger
from posvc.text.tagging import words

Words = Sequence[str]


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
    from nltk.stem import PorterStemmer  # slow to import

    stem, counts = cache(PorterStemmer().stem), []
    # Always this tagger: it needs no download, and the figure means the same on every dataset.
    tagged = load_tagger(TaggerSettings("textblob")).tag(said)
    for caption, written in zip(tagged, references, strict=True):
        known = {stem(word) for reference in written for word in words(reference)}
        tags = zip(caption.words, caption.universal, strict=True)
        nouns = [stem(word) for word, tag in tags if tag in ("NOUN", "PROPN")]
        counts.append((len(nouns), sum(noun not in known for noun in nouns)))
    return counts
