"""The templates that an edit may lead to, and the places that they have for the caption's words."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch

from posvc.inference.templates import END, path_scores
from posvc.models.batch import Videos
from posvc.models.interface import SyntaxModel
from posvc.text.tagsets import COARSE_TAGS

Template = tuple[int, ...]

TRIED = 3
VERB = COARSE_TAGS.index("VERB")


class Prefix(NamedTuple):
    """An `Opening`, in tag ids."""

    tags: Sequence[int]
    covers: int | None


class Word(NamedTuple):
    id: int
    tag: int
    worth: float  # in nats, of keeping it


class Variant(NamedTuple):
    template: Template
    score: float  # its log-probability, by the POS generator
    places: dict[int, Word]  # by position

    @property
    def promise(self) -> float:
        return self.score + sum(word.worth for word in self.places.values())


def likeliest_variants(
    planner: SyntaxModel,
    videos: Videos,
    captions: Sequence[Sequence[Word]],
    prefixes: Sequence[Prefix],
    max_words: int,
) -> list[list[Variant]]:
    """A few for each video, of those that are likely and keep much."""
    plans = planner.complete(videos, [prefix.tags for prefix in prefixes])
    templates = [
        list(dict.fromkeys(tuple(tags[:max_words]) for tags in (plan, *_joined(prefix, words))))
        for plan, words, prefix in zip(plans, captions, prefixes, strict=True)
    ]
    decoder = planner.template_decoder(videos)
    rows = [row for row, each in enumerate(templates) for _ in each]
    decoder.select(torch.tensor(rows, device=decoder.start.device))
    scores = iter(path_scores(decoder, [tags for each in templates for tags in each], END, END))
    variants = (
        [Variant(tags, next(scores), _with_auxiliary(words, tags)) for tags in each]
        for words, each in zip(captions, templates, strict=True)
    )
    return [sorted(each, key=lambda variant: -variant.promise)[:TRIED] for each in variants]


def placed(words: Sequence[Word], template: Template) -> dict[int, Word]:
    """The words of most worth that `template` can hold in their order, each under its own tag."""
    best: list[tuple[float, dict[int, Word]]] = [(0.0, {})] * (len(template) + 1)  # by tags used
    for word in words:
        before, best = best, best[:1]
        for position, tag in enumerate(template):
            ways = [before[position + 1], best[-1]]
            if tag == word.tag:
                worth, places = before[position]
                ways.append((worth + word.worth, places | {position: word}))
            best.append(max(ways, key=lambda way: way[0]))
    return best[-1][1]


def _with_auxiliary(words: Sequence[Word], template: Template) -> dict[int, Word]:
    """A verb before another moves to a free place, as "is" does in "there is a man talking"."""
    places = placed(words, template)
    free = (n for n, tag in enumerate(template) if tag == VERB and n not in places)
    auxiliaries = (word for word, after in pairwise(words) if word.tag == after.tag == VERB)
    moved = dict(zip(free, auxiliaries, strict=False))
    staying = {n: w for n, w in places.items() if not any(w is each for each in moved.values())}
    return staying | moved


def _joined(prefix: Prefix, words: Sequence[Word]) -> list[Template]:
    """`prefix`, and the tags that it does not cover. If those are unknown, one may drop out too."""
    tags = tuple(word.tag for word in words)
    if prefix.covers is not None:
        return [(*prefix.tags, *tags[prefix.covers :])]
    rests = [tags[start:] for start in range(len(prefix.tags) + 1)]
    shorter = [rest[:gap] + rest[gap + 1 :] for rest in rests for gap in range(len(rest))]
    return [(*prefix.tags, *rest) for rest in rests + shorter]
