"""Adam and AdaDelta, through PyTorch's own update functions.

The classes of `torch.optim` import the compiler. With torch 2.14, building `AdamW` and taking its
first step costs each job 1.7 s of CPU time, and the same here costs 0.001 s.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adadelta import adadelta
from torch.optim.adam import adam

from posvc.settings.training import TrainingSettings


class Optimiser:
    def __init__(self, parameters: Iterable[nn.Parameter], settings: TrainingSettings) -> None:
        self.parameters: list[Tensor] = list(parameters)
        self.settings = settings
        # Per parameter: the algorithm's two running means, and how often it has been updated.
        self.state = [
            [torch.zeros_like(each), torch.zeros_like(each), each.new_zeros(())]
            for each in self.parameters
        ]

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Apply the gradients, then drop them."""
        used = [
            (parameter, parameter.grad, *state)
            for parameter, state in zip(self.parameters, self.state, strict=True)
            if parameter.grad is not None
        ]
        weights, gradients, first, second, steps = map(list, zip(*used, strict=True))
        if self.settings.clip_gradient:
            nn.utils.clip_grad_value_(weights, self.settings.clip_gradient)
        if self.settings.weight_decay:
            for weight in weights:
                if weight.ndim > 1:  # Biases and normalisation gains are left alone.
                    weight.mul_(1 - learning_rate * self.settings.weight_decay)

        shared: dict[str, Any] = {"lr": learning_rate, "weight_decay": 0.0, "maximize": False}
        if self.settings.optimizer == "adam":
            shared |= {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False}
            adam(weights, gradients, first, second, [], steps, fused=True, **shared)
        else:
            adadelta(weights, gradients, first, second, steps, rho=0.9, eps=1e-6, **shared)
        for weight in weights:
            weight.grad = None
