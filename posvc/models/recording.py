"""Recording CUDA graphs, all of a model's in one pool of memory.

PyTorch's notes on graph memory allow two kinds of sharing. Graphs that need nothing of each other
may run in any order, one at a time, if their outputs are cloned before the next one runs. And
graphs may pass tensors on if they run in the order of their recording. So every output is cloned
at once, and a backward graph only ever runs straight after its own forward graph.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

Loop = Callable[..., Any]  # tensors -> a tensor, or a tuple of them
Work = Callable[[], Sequence[Any]]  # reads tensors that stay in place; gives tensors or None


class Pool:
    """On a CPU nothing is recorded, and the same work runs as it is written."""

    def __init__(self) -> None:
        self.last_call: object = None  # whose activations the memory holds
        self._graphs: list[torch.cuda.CUDAGraph] = []  # Refused ones too: they keep the pool open.

    def record(self, device: torch.device, *works: Work) -> Sequence[Work]:
        self.last_call = None
        return self._capture(works) if device.type == "cuda" else works

    def run(self, graph: Work, call: object = None) -> tuple[Any, ...]:
        self.last_call = call
        return tuple(None if each is None else each.detach().clone() for each in graph())

    @cached_property
    def _place(self) -> dict[str, Any]:
        """Freed memory serves only the stream that freed it. `make_graphed_callables` takes a
        new stream each time, so its graphs share nothing, even in one pool."""
        return {"pool": torch.cuda.graph_pool_handle(), "stream": torch.cuda.Stream()}

    def _capture(self, works: Sequence[Work]) -> list[Work]:
        usual, aside = torch.cuda.current_stream(), self._place["stream"]
        aside.wait_stream(usual)
        # The outer block also restores the stream after a capture that fails.
        with torch.cuda.stream(aside):
            for work in works:  # Libraries set themselves up in this warm-up.
                work()
            graphs = list(map(self._graph, works))
        usual.wait_stream(aside)
        return graphs

    def _graph(self, work: Work) -> Work:
        self._graphs.append(graph := torch.cuda.CUDAGraph())
        with torch.cuda.graph(graph, **self._place):
            outputs = work()

        def replay() -> Sequence[Any]:
            graph.replay()
            return outputs

        return replay


class Recording:
    """A loop for inputs of fixed shapes, with its backward pass if any of them needs a gradient.

    It is recorded on zeros, so that a check tells if a value was built in. Weights stay in place.
    """

    def __init__(self, pool: Pool, loop: Loop, inputs: Sequence[Tensor]) -> None:
        self._pool, self._device = pool, inputs[0].device
        self._slots = [
            x.detach() if isinstance(x, torch.nn.Parameter) else torch.zeros_like(x) for x in inputs
        ]
        # New leaves on the same memory keep the recording apart from the pass that is under way.
        leaves = [
            slot.detach().requires_grad_(x.requires_grad)
            for slot, x in zip(self._slots, inputs, strict=True)
        ]
        self._learns = any(leaf.requires_grad for leaf in leaves)
        with torch.no_grad():
            self._is_lone = isinstance(example := loop(*leaves), Tensor)
        self._seeds = [torch.zeros_like(each) for each in as_tuple(example) if self._learns]
        outputs: list[Tensor] = []

        def forward() -> Sequence[Tensor]:
            with torch.set_grad_enabled(self._learns):
                outputs[:] = as_tuple(loop(*leaves))
            return [each.detach() for each in outputs]

        def backward() -> Sequence[Tensor | None]:
            learning = [leaf for leaf in leaves if leaf.requires_grad]
            found = iter(torch.autograd.grad(outputs, learning, self._seeds, allow_unused=True))
            outputs.clear()
            return [next(found) if leaf.requires_grad else None for leaf in leaves]

        works = (forward, backward) if self._learns else (forward,)
        self._graphs = pool.record(self._device, *works)

    def __call__(self, *inputs: Tensor) -> Any:
        outputs = _Step.apply(self, *inputs) if self._learns else self.forward(inputs)
        return outputs[0] if self._is_lone else outputs

    def forward(self, inputs: Sequence[Tensor], call: object = None) -> tuple[Tensor, ...]:
        for slot, given in zip(self._slots, inputs, strict=True):
            if slot.data_ptr() != given.data_ptr():
                slot.copy_(given)
        return self._pool.run(self._graphs[0], call)

    def backward(self, call: "_Call", inputs: Sequence[Tensor], seeds: Sequence[Tensor]) -> Any:
        if self._pool.last_call is not call:  # Another graph has overwritten the activations.
            with same_random_numbers(self._device):
                call.rewind()
                self.forward(inputs)
        for slot, seed in zip(self._seeds, seeds, strict=True):
            slot.copy_(seed)
        return self._pool.run(self._graphs[1])


class _Call:
    """One forward pass, and the random numbers that its dropout began with."""

    def __init__(self, device: torch.device) -> None:
        self._generator = torch.default_generator
        if device.type == "cuda":
            self._generator = torch.cuda.default_generators[device.index]
        self._state = self._generator.get_state()

    def rewind(self) -> None:
        self._generator.set_state(self._state)


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, recording: Recording, *inputs: Tensor) -> tuple[Tensor, ...]:
        context.recording, context.call = recording, _Call(inputs[0].device)
        context.save_for_backward(*inputs)
        return recording.forward(inputs, context.call)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, *seeds: Tensor) -> tuple[Tensor | None, ...]:
        return None, *context.recording.backward(context.call, context.saved_tensors, seeds)


def as_tuple(result: Tensor | Sequence[Tensor]) -> tuple[Tensor, ...]:
    return (result,) if isinstance(result, Tensor) else tuple(result)


def same_random_numbers(device: torch.device) -> AbstractContextManager[None]:
    """Those that are drawn in the block will be drawn again after it."""
    return torch.random.fork_rng([device] if device.type == "cuda" else [])
