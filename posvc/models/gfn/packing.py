"""Sequences of many lengths laid out by time, so that a recurrence computes no padding."""

from torch import Tensor, arange
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence


class Packing:
    """Holds position 0 of all N sequences, longest first, then position 1 of those left, ..."""

    def __init__(self, lengths: Tensor, width: int) -> None:
        places = arange(len(lengths) * width, device=lengths.device).view(-1, width)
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
