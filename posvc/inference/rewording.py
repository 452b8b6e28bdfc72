"""Saying in a given syntax what a model would say unasked.

A model that only follows a template fills it with whatever comes easily. Here the meaning is
settled first, as a poll of captions or as the one caption to edit, and then sought in the template.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from posvc.errors import PosvcError
from posvc.inference.consensus import Poll, word_rarity
from posvc.inference.steering import SteeredDecoder
from posvc.inference.templates import END, path_scores
from posvc.inference.variants import Prefix, Template, Variant, Word, likeliest_variants
from posvc.models.batch import Videos, padded
from posvc.models.interface import Decoder, Ids, SyntaxModel, Templates
from posvc.search.beam import Found, scored_captions
from posvc.search.simple import NOT_FINITE
from posvc.settings.search import SearchSettings
from posvc.text.vocabulary import BOS, EOS, Vocabulary

LEAST_BEAM = 16
MARGIN = 3.0  # nats below the best draft, past which agreement would choose broken sentences
FITTING_SHARE = 0.25  # A word fits a tag that it had in so many of its training uses.
# Gains are in nats, for each unit of a word's rarity.
POLL_GAIN = 4.0  # for a word that every caption of the poll has
KEEP_GAIN = 3.0  # for a word of the caption to edit, which gets one unit more
MOST_GAIN = 10.0
OTHER_FORM = 0.9  # of that gain, for the word in another inflection
AGREEING = {"an": "a", "are": "is", "were": "was", "have": "has"}  # forms that no stem joins


class _Option(NamedTuple):
    """An edited caption. The least is the best."""

    misfits: int
    cost: float
    template: Template
    ids: list[int]


@dataclass(frozen=True)
class Reworder:
    """Each method takes one of everything for each video. The vocabulary is of whole words."""

    guided: Callable[[Templates], Decoder]
    vocabulary: Vocabulary
    shares: Tensor  # (tags, W)
    search: SearchSettings

    def following(self, templates: Templates, polls: Sequence[Poll]) -> list[Found]:
        """Of the captions that fit a template best, the one that agrees best with the poll."""
        gains = torch.stack([self._expected(poll) for poll in polls]) * POLL_GAIN * self._rarity
        # A word gains only as far as it fits its place, so none tempts a model from the template.
        placed = gains.clamp(max=MOST_GAIN)[:, None] * self.shares[padded(templates, END)]
        found = self._steered(templates, placed, max(self.search.beam, LEAST_BEAM), once=True)
        chosen = []
        for template, poll, drafts in zip(templates, polls, found, strict=True):
            misfits = [self._misfits(draft.ids, template) for draft in drafts]
            fewest = min(misfits)
            fitting = [d for d, count in zip(drafts, misfits, strict=True) if count == fewest]
            fluent = [tuple(ids) for ids, score in fitting if score >= fitting[0].score - MARGIN]
            ready = [ids for ids in poll.samples if not self._misfits(ids, template)]
            chosen.append(poll.best(ready if ready and fewest else fluent + ready))
        return self._scored(templates, chosen)

    def edited(
        self,
        planner: SyntaxModel,
        videos: Videos,
        captions: Sequence[Ids],
        tags: Templates,
        prefixes: Sequence[Prefix],
    ) -> tuple[list[Template], list[Found]]:
        """`captions`, which have `tags`, in templates that begin with `prefixes`."""
        worth = (KEEP_GAIN * (1 + self._rarity)).clamp(max=MOST_GAIN).tolist()
        words = [
            [Word(word, tag, worth[word]) for word, tag in zip(ids, own, strict=False)]
            for ids, own in zip(captions, tags, strict=True)
        ]
        tried = likeliest_variants(planner, videos, words, prefixes, self.search.max_words)
        options: list[list[_Option]] = [[] for _ in captions]
        for rank in range(max(map(len, tried))):
            variants = [each[rank % len(each)] for each in tried]
            templates, gains = [each.template for each in variants], self._keeping(variants)
            found = self._steered(templates, gains, self.search.beam, once=False)
            for kept, (plan, chance, _), drafts in zip(options, variants, found, strict=True):
                kept += [_Option(self._misfits(i, plan), -s - chance, plan, i) for i, s in drafts]
        best = [min(each) for each in options]
        templates = [option.template for option in best]
        return templates, self._scored(templates, [option.ids for option in best])

    def _steered(
        self, templates: Templates, gains: Tensor, width: int, once: bool
    ) -> list[list[Found]]:
        decoder = self.guided(templates)
        steered = SteeredDecoder(decoder, gains.to(decoder.start.device), once)
        found = scored_captions(steered, width, self.search.max_words, width)
        if not all(found):
            raise PosvcError(NOT_FINITE)
        return found

    def _scored(self, templates: Templates, captions: Sequence[Sequence[int]]) -> list[Found]:
        """As a plain search under the template would score them."""
        scores = path_scores(self.guided(templates), captions, BOS, EOS)
        return [Found(list(ids), score) for ids, score in zip(captions, scores, strict=True)]

    def _expected(self, poll: Poll) -> Tensor:
        """(W,), the share of the votes that each word is in."""
        said = [(word, weight) for ids, weight in poll.votes.items() for word in set(ids)]
        words, weights = zip(*said, strict=True)
        return torch.tensor(words).bincount(torch.tensor(weights), len(self.vocabulary)).float()

    def _keeping(self, variants: Sequence[Variant]) -> Tensor:
        """The gains (V, positions, W) that put each word in its place."""
        longest = max(len(variant.template) for variant in variants)
        gains = torch.zeros(len(variants), longest, len(self.vocabulary))
        for row, variant in enumerate(variants):
            for position, word in variant.places.items():
                gains[row, position, self._forms[word.id]] = OTHER_FORM * word.worth
                gains[row, position, word.id] = word.worth
        return gains

    def _misfits(self, ids: Sequence[int], template: Sequence[int]) -> int:
        wrong = sum(not self._fits[tag][word] for word, tag in zip(ids, template, strict=False))
        return wrong + abs(len(ids) - len(template))

    @cached_property
    def _fits(self) -> list[list[bool]]:
        return (self.shares >= FITTING_SHARE).tolist()

    @cached_property
    def _rarity(self) -> Tensor:
        """(W,), and 0 for the markers."""
        rarity, counted = word_rarity(self.vocabulary), self.vocabulary.tag_counts
        return torch.tensor([rarity(w) if w in counted else 0.0 for w in self.vocabulary.words])

    @cached_property
    def _forms(self) -> list[list[int]]:
        """Of each word, all its inflections."""
        from posvc.text.inflection import stems  # slow to import, and only edits need it

        words = [AGREEING.get(word, word) for word in self.vocabulary.words]
        by_stem = defaultdict(list)
        for index, word in enumerate(words):
            for stem in stems(word):
                by_stem[stem].append(index)
        return [[index for stem in stems(word) for index in by_stem[stem]] for word in words]
