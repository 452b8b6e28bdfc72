"""What a model reads: the features of V videos, once each, and N captions of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from posvc.text.vocabulary import BOS, EOS, PAD


@dataclass(frozen=True)
class Videos:
    """One tensor per stream: (V, T, C) sequences, zero-padded, or (V, C, grid, grid) maps."""

    streams: tuple[Tensor, ...]
    lengths: tuple[Tensor, ...]  # per stream (V,): the size of axis 1 before padding
    original: "Videos | None" = None  # if these are its features after dropout

    @classmethod
    def of(cls, clips: Sequence[Sequence[np.ndarray]]) -> Self:
        """Stack `clips[video][stream]`."""
        streams = list(zip(*clips, strict=True))
        return cls(
            tuple(
                pad_sequence([torch.tensor(a, dtype=torch.float32) for a in arrays], True)
                for arrays in streams
            ),
            tuple(torch.tensor([len(array) for array in arrays]) for arrays in streams),
        )

    def __len__(self) -> int:
        return len(self.streams[0])

    @property
    def mask(self) -> Tensor:
        """(V, T), for sequences: true at as many steps as the clip's longest stream has."""
        steps = torch.stack(self.lengths).amax(0)
        return within(steps, max(stream.shape[1] for stream in self.streams))

    def alone(self, row: int) -> Self:
        """One video, as it is in a batch of its own."""
        lengths = tuple(length[row, None] for length in self.lengths)
        streams = zip(self.streams, lengths, strict=True)
        return type(self)(tuple(x[row, None, : int(n)].clone() for x, n in streams), lengths)

    def to(self, device: torch.device) -> Self:
        return type(self)(
            tuple(stream.to(device) for stream in self.streams),
            tuple(length.to(device) for length in self.lengths),
        )


@dataclass(frozen=True)
class Captions:
    """N captions in any order. L is the longest one's length, which counts its EOS."""

    video: Tensor  # (N,) each caption's row in `Videos`
    words: Tensor  # (N, L) word ids, then EOS, then PAD
    lengths: Tensor  # (N,)
    tags: Tensor | None  # (N, L) of each word (not sub-word) and of EOS; None if generated

    @classmethod
    def of(
        cls,
        video: Sequence[int],
        words: Sequence[Sequence[int]],
        tags: Sequence[Sequence[int]] | None = None,
    ) -> Self:
        """`words` come without EOS. `tags` are one longer: they end in the tag of EOS."""
        return cls(
            torch.tensor(video),
            padded([[*caption, EOS] for caption in words], PAD),
            torch.tensor([len(caption) + 1 for caption in words]),
            None if tags is None else padded(tags, 0),
        )

    @property
    def mask(self) -> Tensor:
        """(N, L), true at the M positions that are not padding."""
        return within(self.lengths, self.words.shape[1])

    @property
    def previous(self) -> Tensor:
        """(N, L), the word that comes before each position."""
        return shifted(self.words, BOS)

    def to(self, device: torch.device) -> Self:
        tags = None if self.tags is None else self.tags.to(device)
        return type(self)(
            self.video.to(device), self.words.to(device), self.lengths.to(device), tags
        )


def padded(rows: Sequence[Sequence[int]], filler: int) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([[*row, *[filler] * (width - len(row))] for row in rows], dtype=torch.long)


def within(lengths: Tensor, size: int) -> Tensor:
    """(N,) -> (N, size), true at the first `lengths[n]` positions of row n."""
    return torch.arange(size, device=lengths.device) < lengths[:, None]


def shifted(tokens: Tensor, first: int) -> Tensor:
    """(N, L) moved one position later, behind the token `first`."""
    return torch.nn.functional.pad(tokens[:, :-1], (1, 0), value=first)
