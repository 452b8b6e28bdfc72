"""The one loop that trains every stage of every model."""

import math
import statistics
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import torch
from torch import Tensor

from posvc.errors import PosvcError
from posvc.progress import ProgressBar
from posvc.training.checkpoint import Checkpoint
from posvc.training.examples import Group
from posvc.training.history import Curves, Point, Progress
from posvc.training.objectives import Objective
from posvc.training.optimiser import Optimiser
from posvc.training.schedule import drawn_share, epoch_batches, is_averaged, learning_rate


class Trainer:
    """Trains the objective's model, and leaves it with its best weights, or their late mean."""

    def __init__(self, objective: Objective, seed: int, scratch: Path, key: str) -> None:
        self.objective, self.settings, self.model = objective, objective.settings, objective.model
        self.seed, self.scratch = seed, scratch
        self.optimiser = Optimiser(self.model.begin_stage(objective.stage), self.settings)
        self.weights = self.model.state_dict()
        self.best = {name: weight.clone() for name, weight in self.weights.items()}
        path = scratch / "checkpoint.safetensors"
        self.checkpoint = Checkpoint(path, key, self._state(), objective.device)
        self.progress = self.checkpoint.restore()

    def run(self) -> Progress:
        self._started = time.monotonic() - self.progress.seconds
        curves = Curves(self.scratch / "tensorboard", self.objective.metric, self.progress.points)
        bar = ProgressBar(desc=self.objective.stage, initial=self.progress.step, unit="step")
        with closing(curves), bar:
            learns = bool(self.optimiser.parameters)  # A zero-shot model is only validated.
            if (self.objective.stage == "scst" or not learns) and not self.progress.points:
                curves.add(self._validate(0))  # The model that it starts from is the one to beat.
            self.objective.set_training_mode()
            epochs = self.settings.max_epochs if learns else 0
            while self.progress.epoch < epochs and not self._out_of_patience:
                self._run_epoch(curves, bar)
        self.model.load_state_dict(self.best)
        self.progress.seconds = time.monotonic() - self._started
        return self.progress

    def step(self, groups: Sequence[Group], epoch: float) -> float:
        """Learn from one batch, and return the loss to show."""
        loss, shown = self.objective.loss(groups, int(epoch))
        loss.backward()
        if not math.isfinite(loss.item()):
            clips = ", ".join(sorted({group.clip for group in groups}))
            raise PosvcError(
                f"The {self.objective.stage} loss is {loss.item()} at step {self.progress.step + 1}"
                f". Lower its learning_rate, or look for NaN in the features of: {clips}."
            )
        self.optimiser.step(learning_rate(self.settings, epoch))
        self.progress.step += 1
        return shown.item()

    @property
    def _out_of_patience(self) -> bool:
        settings, progress = self.settings, self.progress
        if settings.average_last:
            return False  # The steps to average are the last of the whole schedule.
        if progress.epochs_since_best >= (settings.patience_epochs or math.inf):
            return True
        return progress.validations_since_best >= settings.patience

    def _run_epoch(self, curves: Curves, bar: ProgressBar) -> None:
        settings, progress = self.settings, self.progress
        seed = self.seed, progress.epoch
        batches = epoch_batches(
            drawn_share(self.objective.epoch_examples(seed), settings.epoch_share, seed),
            settings.batch_size,
            settings.captions_per_video,
            seed,
            by_length=settings.batches == "sorted",
        )
        batches_left = (settings.max_epochs - progress.epoch) * len(batches) - progress.batch
        bar.total = progress.step + batches_left  # unless patience runs out
        for groups in batches[progress.batch :]:
            loss = self.step(groups, progress.epoch + progress.batch / len(batches))
            progress.losses.append(loss)
            progress.batch += 1
            reached = progress.epoch + progress.batch / len(batches)
            if is_averaged(settings, reached):
                self._add_to_mean()
            if self._validation_due(progress.batch == len(batches)):
                curves.add(self._validate(reached))
                bar.set_postfix_str(self._standing(), refresh=False)
            bar.update()
            if self._out_of_patience:
                return
            if self.checkpoint.due:
                progress.seconds = time.monotonic() - self._started
                self.checkpoint.save(progress)
        progress.epoch, progress.batch = progress.epoch + 1, 0

    def _validation_due(self, end_of_epoch: bool) -> bool:
        every = self.settings.validate_every
        if every is None:
            return end_of_epoch
        last = end_of_epoch and self.progress.epoch + 1 == self.settings.max_epochs
        return last or self.progress.step % every == 0

    @torch.no_grad()
    def _validate(self, epoch: float) -> Point:
        progress = self.progress
        loss = statistics.fmean(progress.losses) if progress.losses else None
        score = self._score()
        point = Point(progress.step, epoch, loss, score, learning_rate(self.settings, epoch))
        progress.points.append(point)
        progress.losses.clear()
        if progress.best is point and not progress.averaged:
            for name, weight in self.weights.items():
                self.best[name].copy_(weight)
        return point

    def _score(self) -> float:
        """Of the mean weights, once there are any."""
        if self.progress.averaged:
            current = {name: weight.clone() for name, weight in self.weights.items()}
            self.model.load_state_dict(self.best)
        self.model.eval()
        score = self.objective.validate()
        self.objective.set_training_mode()
        if self.progress.averaged:
            self.model.load_state_dict(current)
        return score

    def _add_to_mean(self) -> None:
        """The mean takes the place of the best weights. Batch statistics are averaged too."""
        self.progress.averaged += 1
        for name, weight in self.weights.items():
            if weight.is_floating_point() and self.progress.averaged > 1:
                self.best[name].lerp_(weight, 1 / self.progress.averaged)
            else:
                self.best[name].copy_(weight)

    def _state(self) -> dict[str, Tensor]:
        moments = (tensor for state in self.optimiser.state for tensor in state)
        return {
            **{f"model/{name}": weight for name, weight in self.weights.items()},
            **{f"best/{name}": weight for name, weight in self.best.items()},
            **{f"optimiser/{index}": moment for index, moment in enumerate(moments)},
        }

    def _standing(self) -> str:
        if not self.progress.points:
            return ""
        last, best = self.progress.points[-1], self.progress.best
        return f"{self.objective.metric} {last.score:.3g} (best {best.score:.3g})"
