"""Everything that a stage needs to go on after it was killed, in one safetensors file."""

import json
import time
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from posvc.errors import Damaged
from posvc.files import atomic, check_format, to_json
from posvc.training.history import Point, Progress

VERSION = 1
MIN_SECONDS_APART = 10.0
WORK_PER_SAVE = 40  # A slow disk or a large model spaces the checkpoints further.


class Checkpoint:
    """`tensors` are the live ones of the run: saving reads them, and restoring overwrites them."""

    def __init__(
        self, path: Path, key: str, tensors: Mapping[str, Tensor], device: torch.device
    ) -> None:
        self.path, self.key, self.tensors, self.device = path, key, tensors, device
        self._due = time.monotonic() + MIN_SECONDS_APART
        for half_written in path.parent.glob(f".{path.name}.*.tmp"):
            half_written.unlink()

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, progress: Progress) -> None:
        start = time.monotonic()
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self.tensors.items()}
        tensors["random/cpu"] = torch.get_rng_state()
        if self.device.type == "cuda":
            tensors["random/cuda"] = torch.cuda.get_rng_state()
        header = {"format": "posvc-checkpoint", "version": VERSION, "key": self.key}
        with atomic(self.path) as scratch:
            save_file(tensors, scratch, {"run": to_json({**header, "progress": progress})})
        end = time.monotonic()
        self._due = end + max(MIN_SECONDS_APART, WORK_PER_SAVE * (end - start))

    def restore(self) -> Progress:
        """The saved progress, or none if there is no checkpoint under this key."""
        if not self.path.exists():
            return Progress()
        try:
            with safe_open(self.path, "pt") as file:
                run = json.loads(file.metadata()["run"])
                check_format(self.path, "checkpoint", VERSION, run["format"], run["version"])
                if run["key"] != self.key:
                    return Progress()
                for name, tensor in self.tensors.items():
                    tensor.copy_(file.get_tensor(name))
                torch.set_rng_state(file.get_tensor("random/cpu").clone())
                if self.device.type == "cuda" and "random/cuda" in file.keys():  # noqa: SIM118
                    torch.cuda.set_rng_state(file.get_tensor("random/cuda").clone())
        except (SafetensorError, ValueError, KeyError, TypeError) as error:
            raise Damaged(self.path, error) from error
        points = [Point(*point) for point in run["progress"]["points"]]
        return Progress(**{**run["progress"], "points": points})
