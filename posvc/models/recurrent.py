"""The layers that run in a loop over words."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from posvc.models.batch import Captions

State = tuple[Tensor, Tensor]  # hidden and memory, each (..., H)
Tape = list[tuple[Tensor, Tensor]]  # each step's inputs, and the gradient of its outputs


class SteppingLstm(nn.LSTM):
    """Runs over whole captions in training, and word by word in search."""

    weight_ih_l0: Tensor
    weight_hh_l0: Tensor
    bias_ih_l0: Tensor
    bias_hh_l0: Tensor

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__(input_size, hidden_size, batch_first=True)

    def whole(self, inputs: Tensor, real: Tensor | None = None) -> Tensor:
        """(N, L, I) -> (N, L, H). Without `real` (N, L), one fused call computes padding too."""
        if real is None:
            hidden: Tensor = self(inputs)[0]
            return hidden
        bias = self.bias_ih_l0 + self.bias_hh_l0
        of_inputs = partial(nn.functional.linear, weight=self.weight_ih_l0, bias=bias)
        of_state = RepeatedLinear(self.weight_hh_l0)
        first, *later = where_real(of_inputs, inputs, real).unbind(1)
        states = [update(first, inputs.new_zeros(()))]
        for gates, rows in zip(later, real.unbind(1)[1:], strict=True):
            hidden, memory = states[-1]
            states.append(update(gates + where_real(of_state, hidden, rows), memory))
        return torch.stack([hidden for hidden, _ in states]).transpose(0, 1)  # as if fused

    def step(self, inputs: Tensor, state: State) -> State:
        """Read (V, K, I). The fused call would repack its weights at every word."""
        gates = nn.functional.linear(inputs, self.weight_ih_l0, self.bias_ih_l0)
        gates = gates + nn.functional.linear(state[0], self.weight_hh_l0, self.bias_hh_l0)
        return update(gates, state[1])


def real_positions(captions: Captions) -> Tensor | None:
    """For `where_real`. None on a GPU, which would wait to learn how many there are."""
    return None if captions.words.is_cuda else captions.mask


def where_real(layer: Callable[[Tensor], Tensor], inputs: Tensor, real: Tensor | None) -> Tensor:
    """`layer` of the vectors (..., I) at which `real` (...) is true, and zeros at the others.

    Half of a batch of random captions is padding. Without `real`, that is computed too.
    """
    if real is None:
        return layer(inputs)
    vectors, rows = inputs.flatten(0, -2), real.flatten().nonzero()[:, 0]
    found = layer(vectors.index_select(0, rows))
    outputs = found.new_zeros(len(vectors), found.shape[1]).index_copy_(0, rows, found)
    return outputs.unflatten(0, inputs.shape[:-1])


def update(gates: Tensor, memory: Tensor) -> State:
    """The LSTM's new state, from its gates' inputs (..., 4H) in PyTorch's order."""
    admit, keep, candidate, show = gates.chunk(4, -1)
    memory = torch.addcmul(keep.sigmoid() * memory, admit.sigmoid(), candidate.tanh())
    return show.sigmoid() * memory.tanh(), memory


class RepeatedLinear:
    """A linear map for every step of a loop. Make one for each pass through the loop.

    Its gradient is one product, where autograd would add up a whole matrix for each step.
    """

    def __init__(self, weight: Tensor) -> None:
        self._weight = weight.detach()
        self._tape: Tape = []
        # Every step depends on this token, so its backward pass runs after all of theirs.
        self._token = _Gather.apply(weight, self._tape)

    def __call__(self, inputs: Tensor) -> Tensor:
        """(..., I) -> (..., O)."""
        outputs: Tensor = _Step.apply(inputs.flatten(0, -2), self._weight, self._token, self._tape)
        return outputs.unflatten(0, inputs.shape[:-1])


class RepeatedCell:
    """The same for `nn.LSTMCell`, from its parameters in their order."""

    def __init__(self, *parameters: Tensor) -> None:
        weight_ih, weight_hh, bias_ih, bias_hh = parameters
        self._gates = RepeatedLinear(torch.cat([weight_ih, weight_hh], 1))
        self._bias = bias_ih + bias_hh

    def __call__(self, inputs: Tensor, state: State) -> State:
        return update(self._gates(torch.cat([inputs, state[0]], -1)) + self._bias, state[1])


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, token: Tensor, tape: Tape) -> Tensor:
        context.save_for_backward(inputs, weight, token)
        context.tape = tape
        return (weight @ inputs.T).T.contiguous()  # With few rows, BLAS is faster this way round.

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, Tensor, None]:
        inputs, weight, token = context.saved_tensors
        context.tape.append((inputs, gradient))
        return gradient @ weight, None, torch.empty_like(token), None


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weight: Tensor, tape: Tape) -> Tensor:
        context.tape = tape
        return weight.new_empty(0)

    @staticmethod
    def backward(context: Any, _: Tensor) -> tuple[Tensor, None]:
        inputs, gradients = (torch.cat(steps) for steps in zip(*context.tape, strict=True))
        context.tape.clear()
        return gradients.T @ inputs, None
