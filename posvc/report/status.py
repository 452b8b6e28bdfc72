"""A run at a glance: for each stage, the work done, its rate and the time left.

The process that leads a run keeps its state in a file, and each job its own count beside its log.
So any terminal that sees the working folder can show the same view, for a cluster too.
"""

import json
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Self

from posvc.errors import PosvcError
from posvc.files import read_versioned, write_versioned

FOLDER = Path(".snakemake/posvc/runs")
SILENT_SECONDS = 60  # after which a run that has not ended must have been killed
# In the order of the pipeline. Other rules, such as a user's, follow under their own names.
STAGES = {
    "fetch": "download",
    "adopt": "link stored work",
    "render_demo": "draw the demo",
    "decode": "decode",
    "compute_flow": "flow",
    "extract": "features",
    "index_features": "index features",
    **dict.fromkeys(["corpus", "references", "tag", "tag_references", "vocabulary"], "text"),
    "train_pos": "train: POS",
    "train_xe": "train: XE",
    "train_scst": "train: SCST",
    "publish": "model folders",
    **dict.fromkeys(["caption", "import_predictions"], "caption"),
    **dict.fromkeys(["embed_clips", "score", "constant_sentence"], "score"),
    **dict.fromkeys(["measure_tags", "measure_control"], "measure"),
    **dict.fromkeys(["scoreboard", "table", "trace", "gallery", "previews"], "report"),
    "copy_clips": "playable clips",
    "write_report": "report",
}


@dataclass
class StageState:
    jobs: int = 0
    finished: int = 0
    failed: int = 0
    units: int = 0  # that finished jobs computed: clips, videos or steps
    unit: str = ""
    seconds: float = 0.0  # during which at least one of its jobs ran, until `since`
    since: float = 0.0
    running: dict[str, str] = field(default_factory=dict)  # job id -> its progress file

    def start(self, job: str, progress: str) -> None:
        self._clock()
        self.running[job] = progress

    def end(self, job: str, succeeded: bool) -> None:
        self._clock()
        count = _read_count(self.running.pop(job))
        self.finished += succeeded
        self.failed += not succeeded
        self.units += count.done - count.resumed
        self.unit = count.unit or self.unit

    def cells(self, now: float) -> list[str]:
        counts = list(map(_read_count, self.running.values()))
        seconds = self.seconds + (now - self.since if self.running else 0)
        units = self.units + sum(count.done - count.resumed for count in counts)
        unit = next((count.unit for count in counts if count.unit), self.unit)
        done = self.finished + sum(count.done / count.of for count in counts)
        here = done - sum(count.resumed / count.of for count in counts)
        if self.finished == self.jobs:
            state = f"done in {_duration(seconds)}"
        elif here > 0:
            state = f"{_duration(seconds * (self.jobs - done) / here)} left"
        else:
            state = "running" if self.running else "waiting"
        state += f", {self.failed} failed" if self.failed and self.finished < self.jobs else ""
        work = [f"{units:,} {unit}s", f"{units / seconds:.3g}/s"] if units and seconds else ["", ""]
        return [f"{self.finished}/{self.jobs}", *work, state]

    def _clock(self) -> None:
        now = time.time()
        self.seconds += now - self.since if self.running else 0
        self.since = now


@dataclass
class RunState:
    name: str  # of the process that leads the run
    started: float
    stages: dict[str, StageState]
    updated: float = 0.0
    ended: bool = False

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_versioned(path, "status", 1)["run"]
        stages = {name: StageState(**stage) for name, stage in stored.pop("stages")}
        return cls(**stored, stages=stages)

    def save(self) -> None:
        self.updated = time.time()
        run = {**asdict(self), "stages": list(self.stages.items())}
        with suppress(OSError):  # the jobs report a full disk
            write_versioned(FOLDER / f"{self.name}.json", "status", 1, {"run": run})

    @property
    def is_alive(self) -> bool:
        return not self.ended and time.time() - self.updated < SILENT_SECONDS

    def lines(self) -> list[str]:
        """A header, then one line for each stage."""
        now = time.time() if self.is_alive else self.updated
        rows = [["stage", "jobs", "done", "rate", "time"]]
        rows += [[name, *stage.cells(now)] for name, stage in self.stages.items()]
        return [f"{a:<16}{b:>9}{c:>16}{d:>10}  {e}".rstrip() for a, b, c, d, e in rows]


def stored_runs() -> dict[Path, RunState]:
    runs = {}
    for path in FOLDER.glob("*.json"):
        with suppress(PosvcError):
            runs[path] = RunState.load(path)
    return dict(sorted(runs.items(), key=lambda item: item[1].started))


def describe_runs() -> str:
    """The runs that are going on in this folder, or else the last one."""
    runs = list(stored_runs().values())
    if not runs:
        raise PosvcError(f"No run was started in {Path.cwd()}. Go to the run's working folder.")
    shown = []
    for run in [run for run in runs if run.is_alive] or runs[-1:]:
        whole = all(stage.finished == stage.jobs for stage in run.stages.values())
        state = "is running" if run.is_alive else "finished" if whole else "stopped before its end"
        start = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.started))
        shown.append("\n".join([f"The run of {start} ({run.name}) {state}.", *run.lines()]))
    return "\n\n".join(shown)


@dataclass(frozen=True)
class _Count:
    done: int = 0
    resumed: int = 0
    of: int = 1
    unit: str = ""


def _read_count(path: str) -> _Count:
    with suppress(OSError, ValueError):  # not begun, or being written
        count = _Count(**json.loads(Path(path).read_bytes()))
        return count if count.of else _Count()
    return _Count()


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")
