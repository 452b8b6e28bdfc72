"""The decoder looks at a weighted mean of the clip's vectors before each word.

Shapes: V videos, K hypotheses, N captions of at most L positions, T steps of C channels.
All that reads that mean is linear, so the vectors pass those weights once, before they are mixed.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from posvc.models.batch import Captions, Videos
from posvc.models.interface import StepModel, Tensors
from posvc.models.recurrent import real_positions, update, where_real
from posvc.models.sa_lstm import SaLstmSettings
from posvc.models.streams import JoinedStreams, masked_mean


class SaLstm(StepModel):
    def __init__(
        self, settings: SaLstmSettings, widths: Sequence[int], vocabulary_size: int
    ) -> None:
        super().__init__()
        width, hidden, embedding = sum(widths), settings.hidden_size, settings.embedding_size
        self.streams = JoinedStreams(widths)
        self.feature_dropout = nn.Dropout(settings.feature_dropout)
        self.first_state = nn.Linear(width, 2 * hidden)
        self.key = nn.Linear(width, settings.attention_size)  # U_a, b_a
        self.query = nn.Linear(hidden, settings.attention_size, bias=False)  # W_a
        self.score = nn.Linear(settings.attention_size, 1, bias=False)  # w
        self.embed = nn.Embedding(vocabulary_size, embedding)  # E
        self.lstm = nn.LSTMCell(embedding + width, hidden)
        self.dropout = nn.Dropout(settings.dropout)
        self.readout = nn.Linear(hidden + width + embedding, embedding)  # W_p, b_p
        self.classify = nn.Linear(embedding, vocabulary_size)  # U_p, d
        # Ids are in order of frequency. Starting from Zipf's law spares the readout from
        # saturating in the first steps just to say which words are common.
        self.classify.bias.data = -torch.arange(1.0, vocabulary_size + 1).log()

    def encode(self, videos: Videos) -> tuple[Tensors, Tensors]:
        values, mask = self.streams(videos)
        values = self.feature_dropout(values)  # (V, T, C)
        first = self.first_state(masked_mean(values, mask)).tanh()
        projected = linear(values, self._columns(slice(None, self.key.in_features)))
        return (projected, self.key(values), mask), first[:, None].chunk(2, -1)

    def advance(
        self, context: Tensors, state: Tensors, previous: Tensor, position: int
    ) -> tuple[Tensor, Tensors]:
        seen, state, _ = self._step(context, state, self._read(self.embed(previous)))
        return self._logits(seen), state

    def word_logits(self, videos: Videos, captions: Captions, sampling: float = 0.0) -> Tensor:
        """The vocabulary is projected once, and for real positions only."""
        return self._logits(self._unroll(videos, captions, sampling)[0][captions.mask])

    def trace(self, videos: Videos, captions: Captions) -> dict[str, Tensor]:
        return {"attention": self._unroll(videos, captions, 0.0)[1]}

    def _columns(self, part: slice) -> Tensor:
        """The gates' weights above the readout's, for a part of their input [phi_t(V), E[y]]."""
        readout = self.readout.weight[:, self.lstm.hidden_size :]
        return torch.cat([self.lstm.weight_ih[:, part], readout[:, part]])

    def _read(self, words: Tensor) -> Tensor:
        """What the last words' embeddings add to the gates and the readout, with the biases."""
        bias = torch.cat([self.lstm.bias_ih + self.lstm.bias_hh, self.readout.bias])
        return linear(words, self._columns(slice(self.key.in_features, None)), bias)

    def _step(
        self, context: Tensors, state: Tensors, read: Tensor
    ) -> tuple[Tensor, Tensors, Tensor]:
        """h_t beside the rest of the readout's sum (V, K, ...), the next state, and alpha_t."""
        (projected, keys, mask), (hidden, cell) = context, state
        energy = self.score((keys[:, None] + self.query(hidden)[:, :, None]).tanh())[..., 0]
        weights = energy.masked_fill(~mask[:, None], -torch.inf).softmax(-1)  # (V, K, T)
        gates, rest = (weights @ projected + read).tensor_split([4 * self.lstm.hidden_size], -1)
        hidden, cell = update(gates + linear(hidden, self.lstm.weight_hh), cell)
        return torch.cat([self.dropout(hidden), rest], -1), (hidden, cell), weights

    def _logits(self, seen: Tensor) -> Tensor:
        hidden, rest = seen.tensor_split([self.lstm.hidden_size], -1)
        readout = linear(hidden, self.readout.weight[:, : self.lstm.hidden_size]) + rest
        logits: Tensor = self.classify(self.dropout(readout.tanh()))
        return logits

    def _unroll(self, videos: Videos, captions: Captions, sampling: float) -> tuple[Tensor, Tensor]:
        """What the readout sees (N, L, ...), and the attention weights (N, L, T)."""
        context, state, previous = self.teacher_inputs(videos, captions, sampling)
        reads = where_real(self._read, self.embed(previous), real_positions(captions))
        seen, attention = [], []
        for read in reads.split(1, dim=1):
            step, state, weights = self._step(context, state, read)
            seen.append(step)
            attention.append(weights)
        return torch.cat(seen, 1), torch.cat(attention, 1)
