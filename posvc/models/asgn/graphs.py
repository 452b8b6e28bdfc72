"""Replay a module's training passes as CUDA graphs.

A loop over words launches hundreds of small kernels, and a GPU finishes each before Python has
launched the next. A graph launches them all at once.
"""

import warnings
from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor, nn

MAX_GRAPHS = 40  # Each holds a gradient for every weight. Later shapes run without one.


class Replay:
    """Records `module` once for each shape of its inputs.

    The graphs share their memory, so a call's gradients must be used up before the next call.
    """

    def __init__(self, module: nn.Module) -> None:
        self._module = module
        self._graphs: dict[tuple[torch.Size, ...], Callable[..., Tensor]] = {}
        self._pool = torch.cuda.graph_pool_handle()

    def __call__(self, *inputs: Tensor) -> Tensor:
        shapes = tuple(each.shape for each in inputs)
        if shapes not in self._graphs and len(self._graphs) < MAX_GRAPHS:
            self._graphs[shapes] = self._record(inputs)
        return self._graphs.get(shapes, self._run)(*inputs, *self._module.parameters())

    def _record(self, inputs: tuple[Tensor, ...]) -> Callable[..., Tensor]:
        # The weights go in as new leaves on the same memory: a replay copies none of them, and
        # recording stays apart from the autograd nodes of the pass that is under way.
        samples = [each.detach().clone().requires_grad_(each.requires_grad) for each in inputs]
        samples += [weight.detach().requires_grad_() for weight in self._module.parameters()]
        with warnings.catch_warnings():
            # PyTorch warms up on one stream and records on another, and then warns of it.
            warnings.filterwarnings("ignore", "The AccumulateGrad node's stream")
            graphed = torch.cuda.make_graphed_callables(
                self._run, tuple(samples), num_warmup_iters=1, pool=self._pool
            )
        return cast(Callable[..., Tensor], graphed)

    def _run(self, *tensors: Tensor) -> Tensor:
        names = [name for name, _ in self._module.named_parameters()]
        inputs, weights = tensors[: -len(names)], tensors[-len(names) :]
        named = dict(zip(names, weights, strict=True))
        output: Tensor = torch.func.functional_call(self._module, named, inputs)
        return output
