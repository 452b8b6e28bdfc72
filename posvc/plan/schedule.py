"""The plan as the rules see it: each job's input files, and each target's outputs."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from posvc.errors import PosvcError
from posvc.files import read_versioned, write_versioned
from posvc.plan import layout
from posvc.plan.jobs import Job

VERSION = 1
TARGETS = {
    "downloads": ("fetch",),
    "frames": ("decode",),
    "flow": ("compute_flow",),
    "features": ("extract", "index_features"),
    "tags": ("tag", "vocabulary"),
    "models": ("publish",),
    "scores": ("scoreboard",),
    "tables": ("table",),
    # Naming the shards makes Snakemake notice a deleted one.
    "report": ("extract", "scoreboard", "table", "write_report"),
}


@dataclass(frozen=True)
class Schedule:
    jobs: dict[str, dict[str, Any]]  # by first output
    outputs: dict[str, list[str]]  # by rule

    @classmethod
    def issue(cls, jobs: list[Job], use_gpu: bool) -> Self:
        """Write the jobs' tickets."""
        entries = {}
        outputs: dict[str, list[str]] = defaultdict(list)
        for job in jobs:
            gpu = job.gpu and use_gpu
            job.ticket.issue({"call": job.call, "arguments": job.arguments, "gpu": gpu})
            files = {"ticket": str(job.ticket.path), "files": list(map(str, job.inputs))}
            entries[str(job.output)] = {"inputs": files, "gpu": int(gpu)}
            outputs[job.rule] += map(str, job.outputs)
        return cls(entries, dict(outputs))

    @classmethod
    def load(cls, path: Path) -> Self:
        content = read_versioned(path, "schedule", VERSION)
        return cls(content["jobs"], content["outputs"])

    def save(self, path: Path) -> None:
        write_versioned(path, "schedule", VERSION, asdict(self))

    def inputs(self, rule: str) -> Callable[[Mapping[str, str]], dict[str, Any]]:
        return lambda wildcards: self._job(rule, wildcards)["inputs"]

    def gpus(self, rule: str) -> Callable[[Mapping[str, str]], int]:
        return lambda wildcards: self._job(rule, wildcards)["gpu"]

    def target(self, name: str) -> list[str]:
        return [path for rule in TARGETS[name] for path in self.outputs.get(rule, ())]

    def _job(self, rule: str, wildcards: Mapping[str, str]) -> dict[str, Any]:
        output = str(layout.output(rule, dict(wildcards.items())))
        if output not in self.jobs:
            raise PosvcError(
                f"{output} is not part of the selected work. Select it with "
                "--config dataset=... and experiments=... or tables=..."
            )
        return self.jobs[output]
