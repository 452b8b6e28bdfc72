"""The description generator (Eq. 8-10): two LSTM layers, guided by psi and attending to X."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from posvc.models.batch import Captions
from posvc.models.gfn.attention import AttendingLstm, AttentionMemory, Packing
from posvc.models.gfn.fusion import Gating
from posvc.models.gfn.settings import GfnSettings
from posvc.models.graphs import Playback, Replay, filled_up
from posvc.models.interface import ModelDecoder, Tensors
from posvc.models.recording import Pool
from posvc.models.recurrent import RepeatedCell
from posvc.models.streams import masked_mean
from posvc.text.tagsets import COARSE_TAGS

ANY_TAG = len(COARSE_TAGS)  # stands at every position when no template is asked for
TAGS_IN_VIEW = 3  # "a" or "an", "talks" or "is talking": a word depends on the tags after it
TIED_GAIN = 4.0  # an output layer's weights are too faint for inputs
BIAS_GAIN = 5.0  # Adam moves a weight by about the learning rate a step, too slowly for a logit


class Guide(NamedTuple):
    """The syntax of each caption."""

    psi: Tensor  # (N, pos size); no channels without a POS generator
    tags: Tensor  # (N, any length), whose last column holds for all later positions

    def of(self, rows: Tensor) -> "Guide":
        return Guide(self.psi[rows], self.tags[rows])


def tags_in_view(tags: Tensor, positions: Tensor) -> Tensor:
    """(N, any length) -> (N, positions, TAGS_IN_VIEW): each position's tag and the next ones."""
    ahead = positions[:, None] + torch.arange(TAGS_IN_VIEW, device=tags.device)
    return tags[:, ahead.clamp(max=tags.shape[1] - 1)]


class TagCues(nn.Module):
    """Not in the paper. Tells both ends of the decoder which tag each word should have."""

    def __init__(self, embedding_size: int, size: int) -> None:
        super().__init__()
        self.ahead = nn.Embedding(TAGS_IN_VIEW * (ANY_TAG + 1), embedding_size)
        self.now = nn.Embedding(ANY_TAG + 1, size)
        for table in self.ahead, self.now:
            nn.init.normal_(table.weight, std=0.3)
            table.weight.data[ANY_TAG :: ANY_TAG + 1] = 0  # unasked, it starts as the paper's model

    def for_input(self, view: Tensor) -> Tensor:
        tables = torch.arange(TAGS_IN_VIEW, device=view.device) * (ANY_TAG + 1)
        return self.ahead(view + tables).sum(-2)

    def for_output(self, view: Tensor) -> Tensor:
        return self.now(view[..., 0])


class DroppingLstm(nn.Module):
    """Runs an LSTM a word at a time, so that its state can be dropped out."""

    def __init__(self, lstm: nn.LSTM, dropout: nn.Dropout) -> None:
        super().__init__()
        self.lstm, self.dropout = lstm, dropout

    def step(self, inputs: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        hidden, cell = torch.lstm_cell(inputs, (hidden, cell), *self.lstm.parameters())
        return self.dropout(hidden), cell

    def unroll(self, inputs: Sequence[Tensor], hidden: Tensor, cell: Tensor) -> list[Tensor]:
        advance, states = RepeatedCell(*self.lstm.parameters()), []
        for words in inputs:
            hidden, cell = advance(words, (hidden[: len(words)], cell[: len(words)]))
            hidden = self.dropout(hidden)
            states.append(hidden)
        return states

    def forward(self, grid: Tensor, hidden: Tensor, cell: Tensor) -> Tensor:
        """With fixed shapes: (L, N, ...) in and out."""
        return torch.stack(self.unroll(grid.unbind(), hidden, cell))


class DescriptionGenerator(nn.Module):
    def __init__(self, settings: GfnSettings, vocabulary_size: int) -> None:
        super().__init__()
        embedding, size = settings.embedding_size, settings.hidden_size
        psi_size = 0 if settings.guidance == "none" else settings.pos_hidden_size
        self.embed = None if settings.tied_embeddings else nn.Embedding(vocabulary_size, embedding)
        if self.embed is not None:
            nn.init.normal_(self.embed.weight, std=0.3)
        self.gating = Gating(embedding, psi_size, settings.gate_dropout) if psi_size else None
        self.cues = TagCues(embedding, size) if settings.guidance == "control" else None
        self.tag_bias = None
        if self.cues is not None and settings.tag_bias:
            self.tag_bias = nn.Parameter(torch.zeros(ANY_TAG + 1, vocabulary_size))
        self.first_state = nn.Linear(size, 4 * size)
        self.gist = nn.Linear(size, embedding + size) if settings.shortcuts else None
        self.first = nn.LSTM(embedding + psi_size, size)
        self.second = AttendingLstm(size, size, size, settings)
        self.state_dropout = nn.Dropout(settings.state_dropout)
        self.dropout = nn.Dropout(settings.dropout)
        self.output = nn.Linear(size, vocabulary_size)
        # Word ids go by frequency, so Zipf's law is a good first guess.
        self.output.bias.data = -torch.arange(1.0, vocabulary_size + 1).log()
        self._replay: Replay | None = None
        self._playback: Playback | None = None

    def use_cuda_graphs(self, pool: Pool) -> None:
        self._replay, self.second.replay = Replay(self._stepwise, pool), Replay(self.second, pool)
        self._playback = Playback(self, pool)

    @property
    def _stepwise(self) -> DroppingLstm:
        """Not a child, which would store the first layer's weights twice."""
        return DroppingLstm(self.first, self.state_dropout)

    def forward(
        self, values: Tensor, mask: Tensor, captions: Captions, previous: Tensor, guide: Guide
    ) -> tuple[Tensor, Tensor]:
        """Logits (M, W) and attention (M, T), given the word before each position (N, L).

        `values` and `mask` are X, one row per video.
        """
        packing = Packing(captions.lengths, previous.shape[1])
        video = captions.video[packing.order]
        hidden1, cell1, hidden2, cell2 = self._start(values, mask)
        view = tags_in_view(guide.tags, torch.arange(previous.shape[1], device=previous.device))
        gist = self._gist(values, mask)[captions.video[packing.rows]]
        psi = guide.psi[packing.rows]
        inputs = self._inputs(packing.pack(previous), psi, packing.pack(view), gist)
        first = self._run_first(packing, inputs, hidden1[video], cell1[video])
        memory = self.second.remember(values, mask).of(video)
        second, attention = self.second.run(
            memory, packing, first, hidden1[video], hidden2[video], cell2[video]
        )
        if self.gist is not None:
            second = second + packing.unpack(self._below(first, gist))
        return self._logits(second, view[captions.mask]), attention

    def decoder(self, values: Tensor, mask: Tensor, guide: Guide) -> ModelDecoder:
        state = tuple(part[:, None] for part in self._start(values, mask))
        context = *self.second.remember(values, mask), *guide, self._gist(values, mask)[:, None]
        return ModelDecoder(self._advance, context, state, playback=self._playback)

    def _advance(
        self, context: Tensors, state: Tensors, previous: Tensor, position: int
    ) -> tuple[Tensor, Tensors]:
        """Eq. 9 for one word of (V, K) hypotheses."""
        *memory, psi, tags, gist = context
        hidden1, cell1, hidden2, cell2 = state
        view = tags_in_view(tags, tags.new_full((1,), position))  # (V, 1, TAGS_IN_VIEW)
        inputs = self._inputs(previous, psi[:, None], view, gist).flatten(0, 1)
        last = hidden1.flatten(0, 1), cell1.flatten(0, 1)
        next1, cell1 = (part.view_as(hidden1) for part in self._stepwise.step(inputs, *last))
        hidden2, cell2, _ = self.second.step(
            AttentionMemory(*memory), next1, hidden1, hidden2, cell2
        )
        top = hidden2 if self.gist is None else hidden2 + self._below(next1, gist)
        return self._logits(top, view), (next1, cell1, hidden2, cell2)

    def _run_first(self, packing: Packing, inputs: Tensor, hidden: Tensor, cell: Tensor) -> Tensor:
        """The first layer's packed states. It needs a loop only if they are dropped out."""
        if not (self.training and self.state_dropout.p):
            return self.first(packing.for_lstm(inputs), (hidden[None], cell[None]))[0].data
        if self._replay and self._replay.applies:
            grid = self._replay(packing.to_grid(inputs), filled_up(hidden), filled_up(cell))
            return packing.from_grid(grid)
        return torch.cat(self._stepwise.unroll(inputs.split(packing.sizes), hidden, cell))

    def _start(self, values: Tensor, mask: Tensor) -> Tensors:
        """The hidden state and the cell of each layer, (V, size)."""
        return self.first_state(masked_mean(values, mask)).chunk(4, -1)

    def _gist(self, values: Tensor, mask: Tensor) -> Tensor:
        """What shortcuts add to each word's embedding, then to its output. Else no channels."""
        return values[:, 0, :0] if self.gist is None else self.gist(masked_mean(values, mask))

    def _below(self, first: Tensor, gist: Tensor) -> Tensor:
        """What shortcuts take past the second layer."""
        return first + gist[..., -first.shape[-1] :]

    def _inputs(self, previous: Tensor, psi: Tensor, view: Tensor, gist: Tensor) -> Tensor:
        if self.embed is None:
            words = self.dropout(TIED_GAIN * nn.functional.embedding(previous, self.output.weight))
        else:
            words = self.dropout(self.embed(previous))
        if self.gist is not None:
            words = words + gist[..., : words.shape[-1]]
        if self.gating is None:
            return words
        gated = self.gating(words, psi)  # Eq. 8
        if self.cues is not None:
            words = words + self.cues.for_input(view)
        return torch.cat([words, gated], -1)

    def _logits(self, hidden: Tensor, view: Tensor) -> Tensor:
        hidden = self.dropout(hidden)
        if self.cues is not None:
            hidden = hidden + self.cues.for_output(view)
        logits = self.output(hidden)
        if self.tag_bias is None:
            return logits
        return logits + nn.functional.embedding(view[..., 0], BIAS_GAIN * self.tag_bias)
