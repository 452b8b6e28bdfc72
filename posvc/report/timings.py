"""Time and memory for each stage, from files in Snakemake's benchmark format."""

import csv
from dataclasses import dataclass
from pathlib import Path

from posvc.report.inputs import Timing


@dataclass(frozen=True)
class StageTime:
    stage: str
    jobs: int
    timed_jobs: int
    seconds: float  # summed over the timed jobs
    peak_megabytes: float | None

    @property
    def duration(self) -> str:
        if self.seconds < 100:
            return f"{self.seconds:.1f} s"
        if self.seconds < 6000:
            return f"{self.seconds / 60:.1f} min"
        return f"{self.seconds / 3600:.1f} h"


def stage_time(timing: Timing) -> StageTime:
    records = [_record(file) for file in timing.files]
    seconds = [record["s"] for record in records if "s" in record]
    peak = max((record["max_rss"] for record in records if record.get("max_rss")), default=None)
    return StageTime(timing.stage, len(records), len(seconds), sum(seconds), peak)


def _record(file: Path) -> dict[str, float]:
    """The numbers in a benchmark file. Snakemake writes NA or a dash for what it missed."""
    if not file.exists():
        return {}
    with file.open(encoding="utf-8", newline="") as lines:
        row = next(csv.DictReader(lines, delimiter="\t"), {})
    fields = {name: row.get(name) or "" for name in ("s", "max_rss")}
    return {name: float(text) for name, text in fields.items() if text[:1].isdigit()}
