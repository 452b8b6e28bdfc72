"""The tagged captions of the clips that have features."""

from collections.abc import Sequence
from pathlib import Path

from posvc.datasets.clips import Split
from posvc.datasets.corpus import read_corpus
from posvc.inference.features import ClipFeatures
from posvc.text.tagged import TaggedCaption, read_tagged


def tagged_splits(
    corpus: Path, tagged: Path, features: ClipFeatures, splits: Sequence[Split]
) -> list[dict[str, list[TaggedCaption]]]:
    clips, captions = read_corpus(corpus), read_tagged(tagged)
    members = [features.present((c.id for c in clips if c.split == s), s) for s in splits]
    return [{clip: captions[clip] for clip in ids} for ids in members]
