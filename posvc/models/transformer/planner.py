"""A small recurrent network over tags, which completes and ranks a video's templates."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from posvc.models.batch import Videos, padded, shifted
from posvc.models.interface import ModelDecoder, Templates, Tensors
from posvc.models.streams import FeatureShortcut, JoinedStreams, masked_mean
from posvc.text.tagsets import COARSE_END, COARSE_TAGS

END = COARSE_TAGS.index(COARSE_END)  # it also stands before the first tag
SIZE, FEATURE_DROPOUT = 48, 0.5
LONGEST = 28  # of the templates that it completes


class Planner(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.streams = JoinedStreams(widths)
        self.see = FeatureShortcut(sum(widths), SIZE, FEATURE_DROPOUT)
        self.embed = nn.Embedding(len(COARSE_TAGS), SIZE)
        self.gru = nn.GRU(SIZE, SIZE, batch_first=True)
        self.output = nn.Linear(SIZE, len(COARSE_TAGS))

    def forward(self, videos: Videos, rows: Tensor, tags: Tensor) -> Tensor:
        """Teacher-forced logits (N, L, tags), for `tags` (N, L) of the videos `rows` (N,)."""
        states, _ = self.gru(self.embed(shifted(tags, END)), self._first(videos)[None, rows])
        logits: Tensor = self.output(states)
        return logits

    def decoder(self, videos: Videos) -> ModelDecoder:
        return ModelDecoder(self._advance, (), (self._first(videos)[:, None],))

    def complete(self, videos: Videos, prefixes: Templates) -> list[list[int]]:
        """Greedily, and to one tag at least."""
        decoder = self.decoder(videos)
        given = padded([[END, *prefix] for prefix in prefixes], -1).to(decoder.start.device)
        tags = [given[:, :1]]
        for position in range(1, max(LONGEST + 1, given.shape[1])):
            log_probs = decoder.step(tags[-1])
            tag = (log_probs if position > 1 else log_probs[..., :END]).argmax(-1)
            if position < given.shape[1]:
                tag = torch.where(given[:, position, None] < 0, tag, given[:, position, None])
            tags.append(tag)
        return [row[: [*row, END].index(END)] for row in torch.cat(tags[1:], 1).tolist()]

    def _first(self, videos: Videos) -> Tensor:
        return torch.tanh(self.see(masked_mean(*self.streams(videos))))

    def _advance(
        self, context: Tensors, state: Tensors, previous: Tensor, position: int
    ) -> tuple[Tensor, Tensors]:
        _, hidden = self.gru(self.embed(previous).view(-1, 1, SIZE), state[0].reshape(1, -1, SIZE))
        hidden = hidden.view_as(state[0])
        return self.output(hidden), (hidden,)
