"""Loops over words as CUDA graphs.

Such a loop launches hundreds of small kernels, and a GPU finishes each before Python has launched
the next. A graph launches them all at once, but needs fixed shapes and no look at any value.
On a CPU nothing is recorded, and the same loops run as they are written.
"""

import warnings
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

MAX_GRAPHS = 40  # of one loop, since each holds memory. Later shapes run without a graph.
ROWS = 16  # Batches are filled up to a multiple of this, so that few shapes occur.

Loop = Callable[..., Any]  # tensors -> a tensor, or a tuple of them


def rounded_up(count: int, multiple: int = ROWS) -> int:
    return -(-count // multiple) * multiple


def filled_up(rows: Tensor) -> Tensor:
    """(N, ...) with rows of zeros added, up to a multiple of ROWS."""
    return torch.cat([rows, rows.new_zeros(rounded_up(len(rows)) - len(rows), *rows.shape[1:])])


class _Graphs(ABC):
    """Records loops of `module`, once for each shape, and checks each graph before its use."""

    def __init__(self, module: nn.Module) -> None:
        self.works = True  # until a graph fails its check
        self._module = module
        self._graphs: dict[Hashable, dict[Hashable, Loop]] = defaultdict(dict)

    @abstractmethod
    def _record(self, loop: Loop, inputs: Sequence[Tensor]) -> Loop:
        """On zeros in place of the inputs, so that the check tells if a value was built in."""

    @cached_property
    def _pool(self) -> Any:
        return torch.cuda.graph_pool_handle()

    def _run(self, name: Hashable, loop: Loop, inputs: Sequence[Tensor]) -> Any:
        graphs = self._graphs[name]
        dropping_out = tuple(part.training for part in self._module.modules())
        key = dropping_out, *((each.shape, each.requires_grad) for each in inputs)
        if self.works and key not in graphs and len(graphs) < MAX_GRAPHS:
            try:
                # A capture that fails would leave its own stream as the current one.
                stream = torch.cuda.current_stream() if inputs[0].is_cuda else None
                with _same_random_numbers(inputs), torch.cuda.stream(stream):
                    graph = self._record(loop, inputs)
                expected, found = _outcome(loop, inputs), _outcome(graph, inputs)
                torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-3, equal_nan=True)
                graphs[key] = graph
            except (RuntimeError, AssertionError) as error:
                self.works = False
                reason = str(error).partition("\n")[0]
                warnings.warn(
                    f"A CUDA graph failed its check ({reason}). The work goes on without it, "
                    "more slowly.",
                    stacklevel=1,
                )
        return graphs.get(key, loop)(*inputs)


class Replay(_Graphs):
    """A module's forward and backward pass.

    The graphs share their memory, so a call's gradients must be used up before the next call.
    """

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

    def _record(self, loop: Loop, inputs: Sequence[Tensor]) -> Loop:
        if not inputs[0].is_cuda:
            return loop
        # The weights go in as new leaves on the same memory: a replay copies none of them, and
        # recording stays apart from the autograd nodes of the pass that is under way.
        samples = tuple(
            (x.detach() if isinstance(x, nn.Parameter) else torch.zeros_like(x)).requires_grad_(
                x.requires_grad
            )
            for x in inputs
        )
        with warnings.catch_warnings():
            # PyTorch warms up on one stream and records on another, and then warns of it.
            warnings.filterwarnings("ignore", "The AccumulateGrad node's stream")
            graph: Any = torch.cuda.make_graphed_callables(
                loop, samples, num_warmup_iters=1, allow_unused_input=True, pool=self._pool
            )
        return graph


class Playback(_Graphs):
    """Loops that need no gradients, such as a search. They read the weights where those lie."""

    @torch.no_grad()
    def __call__(self, name: Hashable, loop: Loop, *inputs: Tensor) -> tuple[Tensor, ...]:
        """`name` stands for `loop` and its settings. Inputs and outputs are all (N, ...)."""
        outputs = self._run(name, loop, [filled_up(each) for each in inputs])
        return tuple(each[: len(inputs[0])].clone() for each in outputs)

    def _record(self, loop: Loop, inputs: Sequence[Tensor]) -> Loop:
        if not inputs[0].is_cuda:
            return loop
        samples = [torch.zeros_like(each) for each in inputs]
        usual, aside = torch.cuda.current_stream(), torch.cuda.Stream()
        aside.wait_stream(usual)
        with torch.cuda.stream(aside):  # The warm-up that PyTorch's notes on graphs ask for.
            loop(*samples)
        usual.wait_stream(aside)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=self._pool):
            outputs = loop(*samples)

        def play(*tensors: Tensor) -> Any:
            for sample, tensor in zip(samples, tensors, strict=True):
                sample.copy_(tensor)
            graph.replay()
            return outputs

        return play


def _outcome(loop: Loop, inputs: Sequence[Tensor]) -> list[Tensor]:
    """The outputs, and the gradients of their sum."""
    leaves = [each.detach().requires_grad_(each.requires_grad) for each in inputs]
    with _same_random_numbers(inputs):
        result = loop(*leaves)
    outputs = [result] if isinstance(result, Tensor) else list(result)
    if learning := [each for each in leaves if each.requires_grad]:
        total = torch.stack([each.sum() for each in outputs]).sum()
        outputs += torch.autograd.grad(total, learning, materialize_grads=True)
    return [each.detach().clone() for each in outputs]


def _same_random_numbers(inputs: Sequence[Tensor]) -> AbstractContextManager[None]:
    return torch.random.fork_rng([inputs[0].device] if inputs[0].is_cuda else [])
