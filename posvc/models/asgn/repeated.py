"""A linear map that is applied at every step of a loop, with one product for its gradient.

Autograd would write a gradient the size of the whole matrix at each step, and add them all up.
"""

from typing import Any

import torch
from torch import Tensor

Tape = list[tuple[Tensor, Tensor]]  # each step's inputs, and the gradient of its outputs


class RepeatedLinear:
    """Make one for each pass through the loop."""

    def __init__(self, weight: Tensor) -> None:
        self._weight = weight.detach()
        self._tape: Tape = []
        # Every step depends on this token, so its backward pass runs after all of theirs.
        self._token = _Gather.apply(weight, self._tape)

    def __call__(self, inputs: Tensor) -> Tensor:
        """(V, K, I) -> (V, K, O)."""
        outputs: Tensor = _Step.apply(inputs.flatten(0, 1), self._weight, self._token, self._tape)
        return outputs.unflatten(0, inputs.shape[:2])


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
