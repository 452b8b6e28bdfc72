"""The LSTM that attends to the video: the POS generator's, and the decoder's second layer."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from posvc.models.gfn.settings import GfnSettings
from posvc.models.graphs import Replay, bucket, filled_up
from posvc.models.recurrent import RepeatedCell, RepeatedLinear, State


class AttentionMemory(NamedTuple):
    """All that attention needs of the videos, computed once for all captions and words."""

    values: Tensor  # (V, T, size), X
    keys: Tensor  # (V, T, attention), U x_i + b
    padding: Tensor  # (V, 1, T), minus infinity past the clip's end and zero before it

    def of(self, videos: Tensor) -> "AttentionMemory":
        return AttentionMemory(*(part.index_select(0, videos) for part in self))


class Packing:
    """Sequences of many lengths laid out by time, so that a recurrence computes no padding.

    It holds position 0 of all N sequences, longest first, then position 1 of those left, ...
    """

    def __init__(self, lengths: Tensor, width: int) -> None:
        places = torch.arange(len(lengths) * width, device=lengths.device).view(-1, width)
        packed = pack_padded_sequence(places, lengths.cpu(), batch_first=True, enforce_sorted=False)
        self._places, self._batch_sizes = packed.data, packed.batch_sizes
        self.sizes: list[int] = packed.batch_sizes.tolist()  # sequences left at each position
        self.rows = self._places // width  # (M,) the sequence of each packed item
        self.order = self.rows[: len(lengths)]  # (N,) the sequences, longest first

    def pack(self, padded: Tensor) -> Tensor:
        """(N, L, ...) -> (M, ...)."""
        return padded.flatten(0, 1)[self._places]

    def unpack(self, packed: Tensor) -> Tensor:
        """(M, ...) by time -> (M, ...) by sequence, the order of `padded[mask]`."""
        return packed.index_select(0, self._places.argsort())

    def for_lstm(self, packed: Tensor) -> PackedSequence:
        return PackedSequence(packed, self._batch_sizes)

    def to_grid(self, packed: Tensor) -> Tensor:
        """(M, size) -> (L, N, size) with zeros between, for a loop of fixed shapes."""
        shape, places = self._grid
        cells = packed.new_zeros(shape.numel(), packed.shape[1])
        return cells.index_copy(0, places, packed).unflatten(0, shape)

    def from_grid(self, grid: Tensor) -> Tensor:
        return grid.flatten(0, 1).index_select(0, self._grid[1])

    @cached_property
    def _grid(self) -> tuple[torch.Size, Tensor]:
        """Its shape, with L and N rounded up, and each packed item's place in it."""
        shape = torch.Size([bucket(len(self.sizes)), bucket(self.sizes[0])])
        taken = torch.arange(shape[1]) < self._batch_sizes[:, None]
        return shape, taken.flatten().nonzero()[:, 0].to(self._places.device)


class AttendingLstm(nn.Module):
    """Eq. 5-7, or Eq. 9-10. Its query is its last state, behind a cue from the layer below."""

    def __init__(self, input_size: int, cue_size: int, size: int, settings: GfnSettings) -> None:
        super().__init__()
        attention_size = settings.attention_size
        self.key = nn.Linear(size, attention_size)  # U, b
        self.query = nn.Linear(cue_size + size, attention_size, bias=False)  # W
        self.score = nn.Linear(attention_size, 1, bias=False)  # w
        self.cell = nn.LSTMCell(input_size + size, size)
        self.state_dropout = nn.Dropout(settings.state_dropout)
        self.replay: Replay | None = None

    def remember(self, values: Tensor, mask: Tensor) -> AttentionMemory:
        padding = torch.zeros_like(mask, dtype=values.dtype).masked_fill(~mask, -torch.inf)
        return AttentionMemory(values, self.key(values), padding[:, None])

    def step(
        self, memory: AttentionMemory, inputs: Tensor, cue: Tensor, hidden: Tensor, cell: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Tensors (V, K, ...) -> the next hidden state and cell, and the weights (V, K, T)."""
        return self._step(self.query, self.cell, memory, inputs, cue, hidden, cell)

    def _step(
        self,
        ask: Callable[[Tensor], Tensor],
        advance: Callable[[Tensor, State], State],
        memory: AttentionMemory,
        inputs: Tensor,
        cue: Tensor,
        hidden: Tensor,
        cell: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        query = ask(torch.cat([cue, hidden], -1))
        energy = (memory.keys[:, None] + query[:, :, None]).tanh_()  # (V, K, T, attention)
        weights = (self.score(energy)[..., 0] + memory.padding).softmax(-1)
        joined = torch.cat([inputs, weights @ memory.values], -1)
        state = advance(joined.flatten(0, 1), (hidden.flatten(0, 1), cell.flatten(0, 1)))
        return self.state_dropout(state[0]).view_as(hidden), state[1].view_as(cell), weights

    def run(
        self,
        memory: AttentionMemory,
        packing: Packing,
        inputs: Tensor,
        cue: Tensor,
        hidden: Tensor,
        cell: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Packed inputs (M, ...) -> hidden states (M, size) and weights (M, T), by sequence.

        `memory` and the first cue, state and cell (N, ...) come in `packing.order`. Later cues
        are the inputs before, cut to the first cue's size: all of them, or nothing.
        """
        if self.replay and self.replay.applies:
            others = map(filled_up, (*memory, cue, hidden, cell))
            states, weights = map(packing.from_grid, self.replay(packing.to_grid(inputs), *others))
        else:
            states, weights = self._unroll(memory, inputs.split(packing.sizes), cue, hidden, cell)
        return packing.unpack(states), packing.unpack(weights)

    def forward(self, grid: Tensor, *others: Tensor) -> tuple[Tensor, ...]:
        """`run` with fixed shapes: (L, N, ...) in and out. Then come the memory and the rest."""
        results = self._unroll(AttentionMemory(*others[:-3]), grid.unbind(), *others[-3:])
        return tuple(each.unflatten(0, grid.shape[:2]) for each in results)

    def _unroll(
        self,
        memory: AttentionMemory,
        inputs: Sequence[Tensor],
        cue: Tensor,
        hidden: Tensor,
        cell: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """The inputs of each position -> states and weights of all, by time."""
        cue, hidden, cell = cue[:, None], hidden[:, None], cell[:, None]
        layers = RepeatedLinear(self.query.weight), RepeatedCell(*self.cell.parameters())
        states, attention = [], []
        for step_inputs in (each[:, None] for each in inputs):
            if (left := len(step_inputs)) < len(hidden):
                memory = AttentionMemory(*(part[:left] for part in memory))
                cue, hidden, cell = cue[:left], hidden[:left], cell[:left]
            hidden, cell, weights = self._step(*layers, memory, step_inputs, cue, hidden, cell)
            cue = step_inputs[..., : cue.shape[-1]]
            states.append(hidden)
            attention.append(weights)
        return torch.cat(states)[:, 0], torch.cat(attention)[:, 0]
