"""LSTM^d and its attention (Eq. 3 to 8): the only part of ASGN that must go word by word.

Shapes: V videos with K captions each, L positions, m regions, S = 17 tags, C = N_c, H = N_h.
"""

import torch
from torch import Tensor, nn

from posvc.models.asgn.attention import Glimpse, build_attention
from posvc.models.asgn.encoder import TAGS
from posvc.models.asgn.settings import AsgnSettings
from posvc.models.interface import Tensors
from posvc.models.recurrent import RepeatedLinear, State, update, where_real


class Describer(nn.Module):
    def __init__(self, settings: AsgnSettings) -> None:
        super().__init__()
        hidden = settings.hidden_size
        self.attention = build_attention(settings)
        # The LSTM's weights, in two parts. The first can read all positions at once.
        self.word_gates = nn.Linear(hidden, 4 * hidden)
        self.video_gates = nn.Linear(TAGS * settings.module_width + hidden, 4 * hidden, bias=False)
        self.hidden_size = hidden
        from_video = settings.first_state == "video"
        self.overview = nn.Linear(TAGS * settings.module_width, hidden) if from_video else None

    def first_state(self, maps: Tensor) -> State:
        """Each (V, 1, H). What it holds of V^r (V, m, S, C) does not pass the sentinel."""
        if self.overview is None:
            zeros = maps.new_zeros(len(maps), 1, self.hidden_size)
            return zeros, zeros
        memory = self.overview(maps.mean(1, keepdim=True).flatten(2))
        return memory.tanh(), memory

    def forward(
        self, maps: Tensor, tags: Tensor, words: Tensor, real: Tensor | None = None
    ) -> Tensor:
        """h^d (V, K, L, H), from V^r (V, m, S, C), p (V, L, K, S) and h^w (V, L, K, H).

        With `real` (V, L, K), it is right only at those positions.
        """
        return torch.stack([state[0] for state, _ in self.unroll(maps, tags, words, real)], 2)

    def unroll(
        self, maps: Tensor, tags: Tensor, words: Tensor, real: Tensor | None = None
    ) -> list[tuple[State, Glimpse]]:
        context = self.attention.prepare(maps)
        keys = self.attention.keys(context, tags.flatten(1, 2)).unflatten(1, tags.shape[1:3])
        parts = (keys, tags, words, where_real(self.word_gates, words, real))
        hidden, memory = self.first_state(maps)
        state = hidden.expand_as(words[:, 0]), memory.expand_as(words[:, 0])
        video_gates = RepeatedLinear(self.video_gates.weight)
        steps: list[tuple[State, Glimpse]] = []
        for key, tag, word, gates in zip(*(part.unbind(1) for part in parts), strict=True):
            rows = None if real is None else real[:, len(steps)]
            glimpse = self.attention(context, key, tag, word, state)
            seen = where_real(video_gates, _seen(glimpse, state), rows)
            state = update(gates + seen, state[1])  # Eq. 8
            steps.append((state, glimpse))
        return steps

    def step(self, context: Tensors, tags: Tensor, word: Tensor, state: State) -> State:
        """One word of search, from p_t (V, K, S) and h_t^w (V, K, H)."""
        glimpse = self.attention(context, self.attention.keys(context, tags), tags, word, state)
        return update(self.word_gates(word) + self.video_gates(_seen(glimpse, state)), state[1])


def _seen(glimpse: Glimpse, state: State) -> Tensor:
    return torch.cat([glimpse.feature, state[0]], -1)
