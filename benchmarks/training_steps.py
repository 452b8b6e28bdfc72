"""Two ways to train one model, each in its own process, since ours also sets the allocator."""

import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context

import torch
from torch import Tensor

from benchmarks.harness import Comparison, Side
from posvc.machine.memory import keep_freed_memory
from posvc.models.interface import CaptionModel

ROUNDS = 5


@dataclass(frozen=True)
class Contest:
    """One model, and two ways to its loss on one batch."""

    model: CaptionModel
    baseline: Callable[[], Tensor]
    ours: Callable[[], Tensor]


def compare_steps(name: str, build: Callable[[], Contest], batch_size: int, rtol: float) -> None:
    """The two sides' losses must first agree within `rtol`."""
    spawn = get_context("spawn")
    with ProcessPoolExecutor(1, spawn) as plain, ProcessPoolExecutor(1, spawn) as own:
        started = [side.submit(_prepare, build, side is own) for side in (plain, own)]
        pids, losses = zip(*(each.result() for each in started), strict=True)
        torch.testing.assert_close(*losses, rtol=rtol, atol=0)
        comparison = Comparison(f"{name}, a step of {batch_size} captions", *map(Side, pids))
        for _ in range(ROUNDS):
            comparison.add_round(
                lambda: plain.submit(_step).result(), lambda: own.submit(_step).result()
            )
    print(comparison)
    rates = [batch_size / min(side.seconds) for side in (comparison.baseline, comparison.ours)]
    print("  captions per second at best: baseline {:.1f}, ours {:.1f}".format(*rates))


_loss: Callable[[], Tensor]
_optimiser: torch.optim.Optimizer


def _prepare(build: Callable[[], Contest], ours: bool) -> tuple[int, float]:
    """Warms up, and gives this process's id and the loss without dropout."""
    global _loss, _optimiser
    if ours:
        keep_freed_memory()
    torch.manual_seed(0)
    contest = build()
    _loss = contest.ours if ours else contest.baseline
    with torch.no_grad():
        loss = _loss().item()
    _optimiser = torch.optim.Adam(contest.model.begin_stage("xe"), 4e-4, fused=True)
    contest.model.train()
    _step()
    return os.getpid(), loss


def _step() -> None:
    _loss().backward()
    _optimiser.step()
    _optimiser.zero_grad()
