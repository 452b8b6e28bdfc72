"""Search with one row of keys and values a video, however many hypotheses it has.

Each step adds a column for each hypothesis, and a mask says which columns are its own past. So the
prompt is computed and stored once, and branching copies no keys or values.
"""

from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor

from posvc.models.vlm.answer import Answer
from posvc.models.vlm.language import LanguageModel
from posvc.text.vocabulary import BOS


class Reader(Protocol):
    """What a search needs of the model."""

    language: LanguageModel
    begins_word: Tensor
    answer: Answer

    def embed(self, tokens: Tensor, cues: Tensor) -> Tensor: ...

    def logits(self, states: Tensor) -> Tensor: ...


@dataclass
class TreeDecoder:
    model: Reader
    cache: Any  # transformers' keys and values, of S columns
    sees: Tensor  # (V, K, S)
    cues: Tensor  # (V, T): by the number of words begun, the cue of the next; the last one stays
    begun: Tensor  # (V, K)
    empty: Tensor  # (V, K): nothing but spaces and punctuation so far
    first: Tensor | None  # (V, K, H): the prompt's last state, until it has given the first word

    @property
    def start(self) -> Tensor:
        return self.begun.new_full((len(self.begun), 1), BOS)

    @torch.no_grad()
    def step(self, previous: Tensor) -> Tensor:
        states = self._read(previous) if self.first is None else self.first
        self.first = None
        return self.model.answer.log_probs(self.model.logits(states), self.empty)

    def select(self, videos: Tensor) -> None:
        self.cache.batch_select_indices(videos)
        self.sees, self.cues, self.begun = self.sees[videos], self.cues[videos], self.begun[videos]
        self.empty = self.empty[videos]
        self.first = None if self.first is None else self.first[videos]

    def branch(self, parents: Tensor) -> None:
        videos = torch.arange(len(parents), device=parents.device)[:, None]
        self.sees, self.begun = self.sees[videos, parents], self.begun[videos, parents]
        self.empty = self.empty[videos, parents]
        self.first = None if self.first is None else self.first[videos, parents]

    def _read(self, previous: Tensor) -> Tensor:
        self.begun = self.begun + self.model.begins_word[previous]
        self.empty = self.empty & self.model.answer.wordless[previous]
        cues = self.cues.gather(1, self.begun.clamp(max=self.cues.shape[1] - 1))
        itself = torch.eye(previous.shape[1], dtype=torch.bool, device=previous.device)
        self.sees = torch.cat([self.sees, itself.expand(len(previous), -1, -1)], 2)
        inputs = self.model.embed(previous, cues)
        states, self.cache = self.model.language(inputs, self.sees, self.cache, keep=True)
        return states
