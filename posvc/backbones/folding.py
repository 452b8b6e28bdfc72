"""Fold BatchNorm into the convolution before it, in a network of any structure."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_weights
from torch.overrides import TorchFunctionMode

_CONVOLUTIONS = (nn.Conv2d, nn.Conv3d)
_PLAIN_NORMS = (nn.BatchNorm2d, nn.BatchNorm3d)


def fold_batch_norms(network: nn.Module, run: Callable[[], object]) -> None:
    """Watch `run` pass through `network`, and fold each norm that alone reads a convolution."""
    if not any(isinstance(module, _PLAIN_NORMS) for module in network.modules()):
        return
    with torch.no_grad(), _DataFlow() as flow:
        run()
    modules: dict[str, Any] = dict(network.named_modules())
    convolutions = {id(m.weight): m for m in modules.values() if isinstance(m, _CONVOLUTIONS)}
    for name, norm in modules.items():
        rest = _after_normalising(norm)
        if rest is not None and (conv := convolutions.get(flow.sole_source(norm.running_mean))):
            conv.weight, conv.bias = fuse_conv_bn_weights(
                *(conv.weight, conv.bias, norm.running_mean, norm.running_var),
                *(norm.eps, norm.weight, norm.bias),
            )
            parent, _, child = name.rpartition(".")
            setattr(network.get_submodule(parent), child, rest)


def _after_normalising(module: nn.Module) -> nn.Module | None:
    """What is left of a BatchNorm once it is folded. None for any other module."""
    if type(module) in _PLAIN_NORMS:
        return nn.Identity()
    if type(module).__name__ == "BatchNormAct2d":  # timm's, with the activation inside
        return module.get_submodule("act")
    return None


class _DataFlow(TorchFunctionMode):
    """Records how often each tensor is read, and what feeds each batch_norm. Keys are ids."""

    def __init__(self) -> None:
        super().__init__()
        self.reads: Counter[int] = Counter()
        self.weight_of_output: dict[int, int] = {}
        self.input_of_mean: dict[int, int] = {}
        self.alive: list[object] = []  # so that no id is used twice

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if any(True for _ in _tensors(result)):  # asking for a shape is not reading
            self.alive.append((args, kwargs, result))
            self.reads.update(map(id, _tensors([args, list((kwargs or {}).values())])))
        if func in (F.conv2d, F.conv3d):
            self.weight_of_output[id(result)] = id(args[1])
        elif func is F.batch_norm:
            self.input_of_mean[id(args[1])] = id(args[0])
        return result

    def sole_source(self, running_mean: Tensor) -> int:
        """The id of the weight whose convolution only this norm reads, or 0."""
        output = self.input_of_mean.get(id(running_mean), 0)
        weight = self.weight_of_output.get(output, 0)
        return weight if all(self.reads[x] == 1 for x in (id(running_mean), output, weight)) else 0


def _tensors(value: object) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _tensors(item)
