"""A batch with one row a video: its prompt once, and then all of its captions, as a tree.

A token sees only its ancestors, and its position is its depth. So it is computed just as it is in
a caption of its own, while the prompt, and first words that captions share, cost one pass.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from posvc.models.batch import padded
from posvc.models.vlm.tokens import IMAGE
from posvc.text.vocabulary import PAD

NO_CUE = 0


class Input(NamedTuple):
    token: int
    cue: int = NO_CUE  # 1 + the tag that the next word should have


class Tree:
    """One video's row."""

    def __init__(self, prompt: Sequence[int]) -> None:
        self.prompt = prompt
        self.inputs = [Input(token) for token in prompt]
        self.parents = list(range(-1, len(prompt) - 1))
        self._children: dict[tuple[int, Input], int] = {}

    def add(self, path: Iterable[Input]) -> list[int]:
        """The column of the prompt's last token, and then that of each input of the path."""
        columns = [len(self.prompt) - 1]
        for item in path:
            column = self._children.setdefault((columns[-1], item), len(self.inputs))
            if column == len(self.inputs):
                self.inputs.append(item)
                self.parents.append(columns[-1])
            columns.append(column)
        return columns


class Layout(NamedTuple):
    """V rows of S columns."""

    tokens: Tensor  # (V, S)
    cues: Tensor  # (V, S)
    images: Tensor  # (V, S), true where the tower's tokens go
    sees: Tensor  # (V, S, S): each column's ancestors and itself; for padding, only itself

    @classmethod
    def of(cls, trees: Sequence[Tree], device: torch.device) -> "Layout":
        tokens = padded([[item.token for item in tree.inputs] for tree in trees], PAD)
        cues = padded([[item.cue for item in tree.inputs] for tree in trees], NO_CUE)
        images = np.zeros(tokens.shape, bool)
        sees = np.tile(np.eye(tokens.shape[1], dtype=bool), (len(trees), 1, 1))
        for row, tree in enumerate(trees):
            images[row, : len(tree.prompt)] = np.equal(tree.prompt, IMAGE)
            for column, parent in enumerate(tree.parents[1:], 1):
                sees[row, column] |= sees[row, parent]
        parts = tokens, cues, torch.from_numpy(images), torch.from_numpy(sees)
        return cls(*(part.to(device) for part in parts))
