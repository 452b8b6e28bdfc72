"""A job, and the key that sums up everything that it depends on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from pathlib import Path

from posvc.files import digest
from posvc.plan import layout
from posvc.plan.code import CodeFingerprints
from posvc.plan.memo import FileMemo
from posvc.runner.tickets import Ticket


@dataclass(frozen=True, eq=False)
class Job:
    rule: str
    wildcards: Mapping[str, object]
    call: str
    arguments: Mapping[str, object]
    inputs: tuple[Path, ...]
    key: str
    gpu: bool

    @cached_property
    def outputs(self) -> list[Path]:
        return layout.outputs(self.rule, self.wildcards)

    @property
    def output(self) -> Path:
        return self.outputs[0]

    @property
    def ticket(self) -> Ticket:
        return Ticket(layout.ticket(self.rule, self.wildcards, self.key))


class JobList:
    """Collects the jobs of a plan. Asking twice for the same job gives the same one."""

    def __init__(self, files: FileMemo, code: CodeFingerprints) -> None:
        self.files = files
        self._code = code
        self._jobs: dict[Path, Job] = {}

    @property
    def all(self) -> list[Job]:
        return list(self._jobs.values())

    def add(
        self,
        rule: str,
        wildcards: Mapping[str, object],
        call: str,
        arguments: Mapping[str, object],
        *,
        reads: Iterable[Job] = (),
        repeats: Sequence[Job] = (),
        incidental: Mapping[str, object] | None = None,
        content: object = None,
        variant: str = "",
        gpu: bool = False,
    ) -> Job:
        """Plan `call(**arguments)`.

        It runs after the jobs that it `reads`. Of the jobs that it `repeats` in memory, only the
        keys count. Paths and `incidental` arguments never enter a key; `content` stands for what
        they hold. `variant` is the model or backbone type, whose code alone counts.
        """
        if known := self._jobs.get(layout.output(rule, wildcards)):
            return known
        reads = list(dict.fromkeys(reads))
        code = self._code.of(rule, call.split(":")[0], variant)
        upstream = sorted(job.key for job in (*reads, *repeats))
        key = settings_digest([rule, arguments, upstream, content, code], 16)
        inputs = tuple(path for job in reads for path in job.outputs)
        arguments = {**arguments, **(incidental or {})}
        return self.replace(Job(rule, wildcards, call, arguments, inputs, key, gpu))

    def replace(self, job: Job) -> Job:
        self._jobs[job.output] = job
        return job


def settings_digest(value: object, length: int = 8) -> str:
    return digest(_portable(value), length)


def _portable(value: object) -> object:
    """Leave out paths and unset keys: neither a moved folder nor a new option is a change."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Path):
        return None
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        pairs = ((name, _portable(item)) for name, item in value.items())
        return {name: item for name, item in pairs if item is not None}
    assert isinstance(value, Iterable)
    return [_portable(item) for item in value]
