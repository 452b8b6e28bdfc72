"""The training clips and their captions, kept among a model's weights.

Shapes: C clips in memory, V videos, k neighbours of each.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from posvc.errors import PosvcError
from posvc.metrics.cider import CiderD
from posvc.models.batch import Videos, within
from posvc.models.interface import Ids, Lent, TrainingClips
from posvc.models.streams import masked_mean
from posvc.text.vocabulary import UNK

SAME_CLIP = 1 - 1e-5  # a cosine that only rounding keeps from 1


class ClipMemory(nn.Module):
    """Finds a video's nearest clips by the cosine of their mean vectors, each stream centred."""

    vectors: Tensor  # (C, all channels)
    counts: Tensor  # (C,) of each clip's captions
    lengths: Tensor  # of each caption
    words: Tensor  # the ids of all captions, in a row

    def __init__(self, widths: Sequence[int], vocabulary_size: int) -> None:
        super().__init__()
        self.widths, self.vocabulary_size = list(widths), vocabulary_size
        self.register_buffer("vectors", torch.zeros(0, sum(widths)))
        for name in "counts", "lengths", "words":
            self.register_buffer(name, torch.zeros(0, dtype=torch.int32))
        self.register_load_state_dict_pre_hook(_make_room)
        self.register_load_state_dict_post_hook(_check)

    def add(self, clips: TrainingClips) -> None:
        """After those of the model that this one starts from, if any."""
        captions = [[c.words for c in each if c.words] for each in clips.captions]
        ids = [clips.vocabulary.encode(words) for words in chain.from_iterable(captions)]
        counts = torch.tensor(list(map(len, captions)))
        new = {
            "vectors": torch.cat([mean_vectors(videos) for videos in clips.videos])[counts > 0],
            "counts": counts[counts > 0],
            "lengths": torch.tensor(list(map(len, ids))),
            "words": torch.tensor(list(chain.from_iterable(ids))),
        }
        held = self.state_dict().items()
        self.load_state_dict({name: torch.cat([old, new[name].to(old)]) for name, old in held})

    @cached_property
    def captions(self) -> list[list[Ids]]:
        """Of each clip."""
        words = iter(self.words.tolist())
        captions = (tuple(islice(words, length)) for length in self.lengths.tolist())
        return [list(islice(captions, count)) for count in self.counts.tolist()]

    @cached_property
    def keys(self) -> Tensor:
        """(C, all channels), as `queries` gives them."""
        if not len(self.vectors):
            raise PosvcError("The model holds no training clip with a caption. Train it again.")
        return self._unit(self.vectors)

    def queries(self, videos: Videos) -> Tensor:
        """(V, all channels), of length 1. No dropout hides from a clip that it is in memory."""
        return self._unit(mean_vectors(videos.original or videos))

    def nearest(
        self, videos: Videos, count: int, temperature: float, others_only: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Clips (V, k), and their weights: a softmax of the cosines over `temperature`.

        With `others_only`, a training clip does not find itself, and so is as a new video is.
        """
        cosines = self.queries(videos) @ self.keys.to(self.vectors).T
        if others_only:
            cosines = cosines.masked_fill(cosines > SAME_CLIP, -1e4)
        best, clips = cosines.topk(min(count, len(self.keys)))
        return clips, (best / temperature).softmax(-1)

    def lent(self, clips: Tensor, weights: Tensor) -> Lent:
        """The captions of one video's `clips` (k,). Those of a clip share its weight."""
        found = [self.captions[clip] for clip in clips.tolist()]
        counts = np.array(list(map(len, found)))
        shares = np.repeat(np.array(weights.tolist()) / counts, counts)
        return Lent(list(chain.from_iterable(found)), shares, self._cider)

    @cached_property
    def _cider(self) -> CiderD:
        return CiderD(dict(enumerate(self.captions)))

    @cached_property
    def _centre(self) -> Tensor:
        return self.vectors.mean(0)

    def _unit(self, vectors: Tensor) -> Tensor:
        """Streams count alike, whatever their scale."""
        streams = (vectors - self._centre.to(vectors)).split(self.widths, 1)
        return normalize(torch.cat(list(map(normalize, streams)), 1))


def mean_vectors(videos: Videos) -> Tensor:
    """(V, all channels): each stream's mean over time."""
    streams = zip(videos.streams, videos.lengths, strict=True)
    return torch.cat([masked_mean(x, within(lengths, x.shape[1])) for x, lengths in streams], 1)


def _make_room(memory: ClipMemory, weights: dict[str, Tensor], prefix: str, *_: Any) -> None:
    for name, held in memory.state_dict().items():
        if len(given := weights.get(prefix + name, held)) != len(held):
            setattr(memory, name, held.new_zeros(len(given), *held.shape[1:]))
    for name in list(vars(memory)):
        if isinstance(getattr(type(memory), name, None), cached_property):
            delattr(memory, name)


def _check(memory: ClipMemory, _: Any) -> None:
    """It raises what PyTorch does for weights that do not fit."""
    counts, lengths, words = memory.counts, memory.lengths, memory.words
    sizes = len(counts), int(counts.sum()), int(lengths.sum())
    if (
        sizes != (len(memory.vectors), len(lengths), len(words))
        or (torch.cat([counts, lengths]) < 1).any()
        or ((words < UNK) | (words >= memory.vocabulary_size)).any()
    ):
        raise RuntimeError("The stored clips and their captions do not fit each other.")
