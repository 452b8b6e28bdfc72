"""Captions as ids, and their order in an epoch."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from posvc.models.batch import Captions
from posvc.models.interface import CaptionModel
from posvc.text.tagged import TaggedCaption
from posvc.text.tagsets import GFN_TAGS
from posvc.text.vocabulary import Vocabulary

# Batches are cut from this many at a time, sorted by length. More would save little padding,
# and put the same captions together in every epoch.
POOL_BATCHES = 32


class Example(NamedTuple):
    words: list[int]  # without EOS
    tags: list[int]  # with the tag of EOS


@dataclass(frozen=True)
class Group:
    """Captions that share one pass of their clip through the encoder."""

    clip: str
    examples: Sequence[Example]

    @property
    def length(self) -> int:
        return max(len(example.words) for example in self.examples)


def captions_of(groups: Sequence[Group]) -> Captions:
    """The captions of a batch whose videos are the groups' clips."""
    rows = [row for row, group in enumerate(groups) for _ in group.examples]
    examples = [example for group in groups for example in group.examples]
    return Captions.of(rows, [e.words for e in examples], [e.tags for e in examples])


@dataclass(frozen=True)
class Examples:
    """The captions of one split."""

    by_clip: Mapping[str, Sequence[Example]]

    @classmethod
    def encode(
        cls,
        tagged: Mapping[str, Sequence[TaggedCaption]],
        vocabulary: Vocabulary,
        model: CaptionModel,
        max_words: int,
    ) -> Self:
        ids = {tag: index for index, tag in enumerate(model.tag_names)}

        def example(caption: TaggedCaption) -> Example:
            tags = caption.gfn if model.tag_names == GFN_TAGS else caption.asgn
            return Example(
                vocabulary.encode(caption.words[:max_words]),
                [*(ids[tag] for tag in tags[:max_words]), model.end_tag],
            )

        return cls({clip: list(map(example, captions)) for clip, captions in tagged.items()})

    @property
    def mean_length(self) -> float:
        """Counting EOS."""
        return float(np.mean([len(e.tags) for each in self.by_clip.values() for e in each]))

    def epoch(self, batch_size: int, per_video: int, seed: Sequence[int]) -> list[list[Group]]:
        """Every caption once, in batches of like length. The seed alone decides the order."""
        random = np.random.default_rng(seed)
        groups = list(self._groups(per_video, random))
        groups = [groups[index] for index in random.permutation(len(groups))]
        pool = POOL_BATCHES * batch_size // per_video
        ordered = [
            group
            for start in range(0, len(groups), pool)
            # Rising and falling in turn, so that a batch across two pools has like lengths too.
            for group in sorted(
                groups[start : start + pool], key=_length, reverse=start // pool % 2 == 1
            )
        ]
        batches = list(cut(ordered, batch_size))
        return [batches[index] for index in random.permutation(len(batches))]

    def in_order(self, batch_size: int) -> Iterator[list[Group]]:
        """Every caption once, with all of a clip's in one batch."""
        return cut([Group(clip, each) for clip, each in self.by_clip.items()], batch_size)

    def _groups(self, per_video: int, random: np.random.Generator) -> Iterator[Group]:
        for clip, examples in self.by_clip.items():
            shuffled = [examples[index] for index in random.permutation(len(examples))]
            shuffled.sort(key=lambda example: len(example.words))
            count = math.ceil(len(shuffled) / per_video)
            for part in range(count):
                start, end = (len(shuffled) * edge // count for edge in (part, part + 1))
                yield Group(clip, shuffled[start:end])


def cut(groups: Sequence[Group], batch_size: int) -> Iterator[list[Group]]:
    """Runs of whole groups, with as many captions as `batch_size` has room for."""
    batch: list[Group] = []
    captions = 0
    for group in groups:
        if batch and captions + len(group.examples) > batch_size:
            yield batch
            batch, captions = [], 0
        batch.append(group)
        captions += len(group.examples)
    yield batch


def _length(group: Group) -> int:
    return group.length
