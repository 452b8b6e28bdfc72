"""Loops over words as CUDA graphs.

Such a loop launches hundreds of small kernels, and a GPU finishes each before Python has launched
the next. A graph launches them all at once, but needs fixed shapes and no look at any value.
"""

import warnings
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from posvc.errors import Fallback
from posvc.models.recording import Loop, Pool, Recording, as_tuple, same_random_numbers

MAX_GRAPHS = 16  # of one loop, since each holds its inputs and outputs. Later shapes go without.


def bucket(count: int) -> int:
    """The first of 8, 16, 24, 32, 48, 64, 96, 128, ... that holds so many rows or positions."""
    step = max(8, 2 ** (count - 1).bit_length() // 4)
    return -(-count // step) * step


def filled_up(tensor: Tensor, *axes: int) -> Tensor:
    """With zeros added along `axes`, or along the first, up to each one's bucket."""
    for axis in axes or (0,):
        shape = list(tensor.shape)
        shape[axis] = bucket(shape[axis]) - shape[axis]
        tensor = torch.cat([tensor, tensor.new_zeros(shape)], axis)
    return tensor


class _Graphs:
    """Records loops of `module`, once for each shape, and checks each graph before its use."""

    def __init__(self, module: nn.Module, pool: Pool) -> None:
        self.works = True  # until a graph fails its check
        self._module, self._pool = module, pool
        self._graphs: dict[Hashable, dict[Hashable, Loop]] = defaultdict(dict)

    def _run(self, name: Hashable, loop: Loop, inputs: Sequence[Tensor]) -> Any:
        graphs = self._graphs[name]
        dropping_out = tuple(part.training for part in self._module.modules())
        key = dropping_out, *((each.shape, each.requires_grad) for each in inputs)
        if self.works and key not in graphs and len(graphs) < MAX_GRAPHS:
            try:
                with same_random_numbers(inputs[0].device):
                    graph = Recording(self._pool, loop, inputs)
                expected, found = _outcome(loop, inputs), _outcome(graph, inputs)
                torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-3, equal_nan=True)
                graphs[key] = graph
            except (RuntimeError, AssertionError) as error:
                self.works = False
                reason = str(error).partition("\n")[0]
                warnings.warn(
                    f"A CUDA graph failed its check ({reason}). The work goes on without it, "
                    "more slowly.",
                    Fallback,
                    stacklevel=1,
                )
        return graphs.get(key, loop)(*inputs)


class Replay(_Graphs):
    """A module's forward and backward pass. The caller fills its inputs up to their buckets."""

    @property
    def applies(self) -> bool:
        return self.works and torch.is_grad_enabled()

    def __call__(self, *inputs: Tensor) -> Any:
        return self._run("forward", self._forward, (*inputs, *self._module.parameters()))

    def _forward(self, *tensors: Tensor) -> Any:
        names = [name for name, _ in self._module.named_parameters()]
        inputs, weights = tensors[: -len(names)], tensors[-len(names) :]
        named = dict(zip(names, weights, strict=True))
        return torch.func.functional_call(self._module, named, inputs)


class Playback(_Graphs):
    """Loops that need no gradients, such as a search. They read the weights where those lie."""

    @torch.no_grad()
    def __call__(self, name: Hashable, loop: Loop, *inputs: Tensor) -> tuple[Tensor, ...]:
        """`name` stands for `loop` and its settings. Inputs and outputs are all (N, ...)."""
        outputs = self._run(name, loop, [filled_up(each) for each in inputs])
        return tuple(each[: len(inputs[0])] for each in outputs)


def _outcome(loop: Loop, inputs: Sequence[Tensor]) -> list[Tensor]:
    """The outputs, and the gradients of their sum."""
    leaves = [each.detach().requires_grad_(each.requires_grad) for each in inputs]
    with same_random_numbers(inputs[0].device):
        outputs = as_tuple(loop(*leaves))
    if learning := [each for each in leaves if each.requires_grad]:
        total = torch.stack([each.sum() for each in outputs]).sum()
        outputs += torch.autograd.grad(total, learning, materialize_grads=True)
    return [each.detach() for each in outputs]
