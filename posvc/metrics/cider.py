"""CIDEr-D (Vedantam et al., 2015) as pycocoevalcap computes it, with references prepared once.

Every n-gram gets an integer id. The references become one table sorted by clip and n-gram, so a
whole batch of candidates meets its references in a few array look-ups.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Tokens = Sequence[Hashable]
Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

_ORDERS = 4
_SIGMA = 6.0


class _Counts(NamedTuple):
    """One row for each distinct n-gram of each sentence."""

    sentence: Integers
    gram: Integers
    times: Integers


class CiderD:
    """Scores candidates against `references`, which also give the document frequencies.

    With `rarity`, an n-gram weighs as its rarest token does, and no documents are counted.
    """

    def __init__(
        self,
        references: Mapping[Any, Sequence[Tokens]],
        rarity: Callable[[Any], float] | None = None,
    ) -> None:
        sentences = list(chain.from_iterable(references.values()))
        self._clips = {clip: i for i, clip in enumerate(references)}
        self._sizes = _lengths(list(references.values()))
        self._lengths = _lengths(sentences)
        distinct = dict.fromkeys(chain.from_iterable(sentences))
        self._tokens = {token: i for i, token in enumerate(distinct)}
        owners = np.repeat(np.arange(len(references)), self._sizes)
        rarities = np.array([rarity(token) for token in distinct]) if rarity else None
        self._orders: list[_Order] = []
        idf = np.zeros(1)  # of the n-grams of the order before
        for known, counts in _count_ngrams(self._encode(sentences), self._lengths):
            if rarities is not None:
                start, last = _unpair(known)
                idf = np.append(np.maximum(idf[start], rarities[last]), rarities.max())
            given = None if rarities is None else idf
            self._orders.append(_Order(known, counts, owners, len(references), given))

    def score(self, clips: Sequence[Hashable], candidates: Sequence[Tokens]) -> Floats:
        """Each candidate's score against its clip's references. A clip may come up many times."""
        if len(clips) != len(candidates):
            raise ValueError(f"{len(clips)} clips for {len(candidates)} candidates")
        owners = np.array([self._clips[clip] for clip in clips], dtype=np.int64)
        lengths = _lengths(candidates)
        known = [order.known for order in self._orders]
        counted = _count_ngrams(self._encode(candidates), lengths, known)
        totals = np.zeros(len(candidates))
        for order, (_, counts) in zip(self._orders, counted, strict=True):
            candidate, reference, terms = order.cosine_terms(counts, owners)
            penalty = _length_penalty(lengths[candidate] - self._lengths[reference])
            totals += np.bincount(candidate, terms * penalty, len(totals))
        return totals * (10 / _ORDERS) / self._sizes[owners]

    def against(
        self, references: Sequence[Tokens], weights: Floats, candidates: Sequence[Tokens]
    ) -> Floats:
        """Each candidate's score against other references, with these document frequencies.

        `weights` take the place of the mean over the references.
        """
        sentences, first = [*references, *candidates], len(references)
        lengths, owners = _lengths(sentences), np.zeros(len(sentences), dtype=np.int64)
        counted = _count_ngrams(self._encode(sentences), lengths, [o.known for o in self._orders])
        totals = np.zeros(len(sentences))
        for order, (_, counts) in zip(self._orders, counted, strict=True):
            theirs = _Counts(*(column[counts.sentence < first] for column in counts))
            ours = _Counts(*(column[counts.sentence >= first] for column in counts))
            table = _Order(order.known, theirs, owners, 1, order.idf)
            candidate, reference, terms = table.cosine_terms(ours, owners)
            terms *= _length_penalty(lengths[candidate] - lengths[reference]) * weights[reference]
            totals += np.bincount(candidate, terms, len(totals))
        return totals[first:] * (10 / _ORDERS)

    def _encode(self, sentences: Sequence[Tokens]) -> Integers:
        """All tokens in a row. Those that no reference has get ids of their own."""
        known = self._tokens
        new: dict[Hashable, int] = {}
        ids = [
            known[token] if token in known else new.setdefault(token, len(known) + len(new))
            for token in chain.from_iterable(sentences)
        ]
        return np.array(ids, dtype=np.int64)


class _Order:
    """The references' n-grams of one length."""

    def __init__(
        self, known: Integers, counts: _Counts, owners: Integers, clips: int, idf: Floats | None
    ) -> None:
        self.known = known
        keys = _pair(owners[counts.sentence], counts.gram)
        rows = np.argsort(keys, kind="stable")
        self._keys, starts = np.unique(keys[rows], return_index=True)
        self._starts = np.append(starts, len(rows))
        if idf is None:  # One more entry stands for every n-gram that no reference has.
            frequency = np.bincount(_unpair(self._keys)[1], minlength=len(known) + 1)
            idf = np.log(clips / np.maximum(frequency, 1))
        self.idf = idf
        weights, norms = self._weigh(counts)
        self._sentences = counts.sentence[rows]
        self._weights = weights[rows]
        self._unit_weights = (weights / norms)[rows]

    def cosine_terms(self, counts: _Counts, owners: Integers) -> tuple[Integers, Integers, Floats]:
        """Candidate, reference and clipped cosine term, for each n-gram that the two share."""
        weights, norms = self._weigh(counts)
        slots, found = _look_up(self._keys, _pair(owners[counts.sentence], counts.gram))
        first = self._starts[slots[found]]
        spans = self._starts[slots[found] + 1] - first
        ours = np.repeat(np.flatnonzero(found), spans)
        theirs = np.repeat(first - (spans.cumsum() - spans), spans) + np.arange(len(ours))
        clipped = np.minimum(weights[ours], self._weights[theirs])
        terms = clipped / norms[ours] * self._unit_weights[theirs]
        return counts.sentence[ours], self._sentences[theirs], terms

    def _weigh(self, counts: _Counts) -> tuple[Floats, Floats]:
        """Each row's TF-IDF weight, and the norm of its sentence (1 where that is 0)."""
        weights: Floats = self.idf.take(counts.gram, mode="clip") * counts.times
        norms = np.sqrt(np.bincount(counts.sentence, weights**2))[counts.sentence]
        return weights, np.where(norms > 0, norms, 1.0)


def _count_ngrams(
    tokens: Integers, lengths: Integers, known: Sequence[Integers] | None = None
) -> Iterator[tuple[Integers, _Counts]]:
    """For n = 1 to 4, the sorted keys of the n-grams, and how often each sentence has each.

    An n-gram's key pairs the id of its first n - 1 tokens with its last token. Its id is the key's
    place among the `known` ones, or a number past them.
    """
    sentence = np.repeat(np.arange(len(lengths)), lengths)
    position = np.arange(len(tokens))
    ends = lengths.cumsum()[sentence]
    ids = np.zeros_like(tokens)
    for n in range(_ORDERS):
        fits = position + n < ends[position]
        position = position[fits]
        keys, ids = np.unique(_pair(ids[fits], tokens[position + n]), return_inverse=True)
        if known is not None:
            slots, found = _look_up(known[n], keys)
            ids = np.where(found, slots, len(known[n]) + np.arange(len(keys)))[ids]
        rows, counts = np.unique(_pair(sentence[position], ids), return_counts=True)
        yield keys, _Counts(*_unpair(rows), counts)


def _length_penalty(gap: Integers) -> Floats:
    return np.exp(gap**2 / (-2 * _SIGMA**2))


def _look_up(table: Integers, keys: Integers) -> tuple[Integers, NDArray[np.bool_]]:
    slots = np.searchsorted(table, keys)
    found = slots < len(table)
    found[found] = table[slots[found]] == keys[found]
    return slots, found


def _lengths(sequences: Sequence[Sequence[object]]) -> Integers:
    return np.array([len(sequence) for sequence in sequences], dtype=np.int64)


def _pair(high: Integers, low: Integers) -> Integers:
    return high << 32 | low


def _unpair(keys: Integers) -> tuple[Integers, Integers]:
    return keys >> 32, keys & 0xFFFFFFFF
