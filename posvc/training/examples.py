"""A split's reference captions as ids, in batches that a model takes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from posvc.datasets.clips import Split
from posvc.datasets.corpus import read_corpus
from posvc.models.batch import Captions
from posvc.models.features import FeatureStreams
from posvc.models.interface import CaptionModel
from posvc.text.tagged import TaggedCaption, read_tagged
from posvc.text.vocabulary import Vocabulary


class Example(NamedTuple):
    words: list[int]  # without EOS
    tags: list[int]  # with the tag of EOS; empty for a model that has no tags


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
    tags = [example.tags for example in examples] if examples[0].tags else None
    return Captions.of(rows, [example.words for example in examples], tags)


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
        tags = model.tags
        ids = {tag: index for index, tag in enumerate(tags.names)} if tags else {}

        def example(caption: TaggedCaption) -> Example:
            words = vocabulary.encode(caption.words)[:max_words]
            if tags is None:
                return Example(words, [])
            return Example(words, [*(ids[tag] for tag in tags.of(caption)[:max_words]), tags.end])

        return cls({clip: list(map(example, captions)) for clip, captions in tagged.items()})

    @property
    def mean_length(self) -> float:
        """Counting EOS."""
        return float(np.mean([len(e.words) + 1 for each in self.by_clip.values() for e in each]))

    def in_order(self, batch_size: int) -> Iterator[list[Group]]:
        """Every caption once, with all of a clip's in one batch."""
        return cut([Group(clip, each) for clip, each in self.by_clip.items()], batch_size)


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


def tagged_splits(
    corpus: Path, tagged: Path, features: FeatureStreams, splits: Sequence[Split]
) -> list[dict[str, list[TaggedCaption]]]:
    """For each split, the tagged captions of the clips that have features."""
    clips, captions = read_corpus(corpus), read_tagged(tagged)
    members = [features.present((c.id for c in clips if c.split == s), s) for s in splits]
    return [{clip: captions[clip] for clip in ids} for ids in members]
