"""Holding a model that spells words in several ids to a template, a whole word to a tag."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from posvc.inference.templates import no_word_for
from posvc.models.interface import Decoder, Templates
from posvc.text.tagsets import COARSE_TAGS
from posvc.text.vocabulary import EOS, Vocabulary

MOST_IDS = 8  # of one word


@dataclass
class Spelling:
    """A node in the tree of one tag's words."""

    longer: dict[int, "Spelling"] = field(default_factory=dict)  # by the next id
    log_share: float | None = None  # under the tag, of the word that ends here


Place = tuple[int, Spelling] | None  # the word being written and how far; None if off the template


def spellings(vocabulary: Vocabulary) -> list[Spelling]:
    """For each tag, the words that had it in most of their uses in training."""
    roots = {tag: Spelling() for tag in COARSE_TAGS}
    for word, counts in vocabulary.tag_counts.items():
        tag, ids = vocabulary.usual_tag(word), vocabulary.encode([word])
        if (share := counts[tag] / sum(counts.values())) > 0.5 and len(ids) <= MOST_IDS:
            node = roots[tag]
            for each in ids:
                node = node.longer.setdefault(each, Spelling())
            node.log_share = math.log(share)
    return list(roots.values())


class SpeltDecoder:
    """As `StrictDecoder`. No word's first id may be one that goes on with another word."""

    def __init__(self, decoder: Decoder, roots: Sequence[Spelling], templates: Templates) -> None:
        for tag in sorted({tag for template in templates for tag in template}):
            if not roots[tag].longer:
                raise no_word_for(tag)
        self.decoder, self.start, self.begun = decoder, decoder.start, False
        end = Spelling({EOS: Spelling()})
        self.plans = [[*(roots[tag] for tag in template), end] for template in templates]
        self.places: list[list[Place]] = [[(0, plan[0])] for plan in self.plans]

    def step(self, previous: Tensor) -> Tensor:
        log_probs = self.decoder.step(previous)
        weights = torch.full(log_probs.shape, -torch.inf)
        for video, (plan, ids) in enumerate(zip(self.plans, previous.tolist(), strict=True)):
            places = self.places[video]
            for k, last in enumerate(ids):
                place = places[k] = _after(plan, places[k], last) if self.begun else places[k]
                if place:
                    word, node = place
                    weights[video, k, list(node.longer)] = 0
                    if node.log_share is not None:
                        weights[video, k, list(plan[word + 1].longer)] = node.log_share
        self.begun = True
        return log_probs + weights.to(log_probs.device)

    def select(self, videos: Tensor) -> None:
        self.decoder.select(videos)
        self.plans = [self.plans[video] for video in videos.tolist()]
        self.places = [list(self.places[video]) for video in videos.tolist()]

    def branch(self, parents: Tensor) -> None:
        self.decoder.branch(parents)
        rows = zip(self.places, parents.tolist(), strict=True)
        self.places = [[places[k] for k in chosen] for places, chosen in rows]


def _after(plan: Sequence[Spelling], place: Place, last: int) -> Place:
    if place is None:
        return None
    word, node = place
    if last not in node.longer and node.log_share is not None:
        word, node = word + 1, plan[word + 1]
    return (word, node.longer[last]) if last in node.longer else None
