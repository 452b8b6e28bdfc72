"""An LSTM that runs over whole captions in training, and word by word in search."""

import torch
from torch import Tensor, nn

State = tuple[Tensor, Tensor]  # hidden and memory, each (V, K, H)


class SteppingLstm(nn.LSTM):
    weight_ih_l0: Tensor
    weight_hh_l0: Tensor
    bias_ih_l0: Tensor
    bias_hh_l0: Tensor

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__(input_size, hidden_size, batch_first=True)

    def whole(self, inputs: Tensor) -> Tensor:
        """(N, L, I) -> (N, L, H), in one fused call."""
        hidden: Tensor = self(inputs)[0]
        return hidden

    def step(self, inputs: Tensor, state: State) -> State:
        """Read (V, K, I). The fused call would repack its weights at every word."""
        gates = nn.functional.linear(inputs, self.weight_ih_l0, self.bias_ih_l0)
        gates = gates + nn.functional.linear(state[0], self.weight_hh_l0, self.bias_hh_l0)
        return update(gates, state[1])


def update(gates: Tensor, memory: Tensor) -> State:
    """The LSTM's new state, from its gates' inputs (..., 4H) in PyTorch's order."""
    admit, keep, candidate, show = gates.chunk(4, -1)
    memory = torch.addcmul(keep.sigmoid() * memory, admit.sigmoid(), candidate.tanh())
    return show.sigmoid() * memory.tanh(), memory
