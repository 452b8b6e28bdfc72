"""The POS tag learning model of Eq. 1, which predicts the tag of the next word."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from posvc.models.asgn.encoder import TAGS, PosModules
from posvc.models.asgn.settings import AsgnSettings
from posvc.models.batch import Videos
from posvc.models.recurrent import State, SteppingLstm


class Guider(nn.Module):
    """It keeps the modules as the POS stage left them, and the captioner trains on from a copy.

    Otherwise the frozen LSTM would read a mean that drifts away from the one it learned on.
    """

    def __init__(self, settings: AsgnSettings, widths: Sequence[int], vocabulary_size: int) -> None:
        super().__init__()
        hidden = settings.hidden_size
        self.encoder = PosModules(settings, widths)
        self.embed = nn.Embedding(vocabulary_size, hidden)  # W_e^p
        self.lstm = SteppingLstm(hidden + settings.module_width, hidden)  # LSTM^p
        self.dropout = nn.Dropout(settings.dropout)
        self.classify = nn.Linear(hidden, TAGS)

    def summarise(self, videos: Videos) -> Tensor:
        """The modules' mean, averaged over regions too: (V, C)."""
        summary: Tensor = self.encoder(videos).mean((1, 2))
        return summary

    def forward(self, summary: Tensor, previous: Tensor, real: Tensor | None) -> Tensor:
        """Tag logits (N, L, S), from each caption's summary (N, C) and its words (N, L)."""
        hidden = self.lstm.whole(self._read(summary, previous), real)
        logits: Tensor = self.classify(self.dropout(hidden))
        return logits

    def step(self, summary: Tensor, previous: Tensor, state: State) -> tuple[Tensor, State]:
        """p_t (V, K, S), from each video's summary (V, C) and the last words (V, K)."""
        state = self.lstm.step(self._read(summary, previous), state)
        return self.classify(self.dropout(state[0])).softmax(-1), state

    def _read(self, summary: Tensor, previous: Tensor) -> Tensor:
        repeated = summary[:, None].expand(-1, previous.shape[1], -1)
        return torch.cat([self.embed(previous), repeated], -1)
