"""How far a job has come, for its log and for whoever watches the run."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from tqdm import tqdm

PROGRESS_VARIABLE = "POSVC_PROGRESS"  # names the file that a watcher reads
WATCHED_VARIABLE = "POSVC_WATCHED"  # set while the live view has the terminal
SECONDS_APART = 0.5
LOG_SECONDS_APART = 30


class ProgressBar(tqdm):
    """tqdm's bar, which also keeps its count in a file if a workflow asks for that."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._logged = -float("inf")
        super().__init__(*arguments, **{"mininterval": SECONDS_APART, "miniters": 1, **options})

    def display(self, msg: str | None = None, pos: int | None = None) -> Any:
        if path := os.environ.get(PROGRESS_VARIABLE):
            count = {"done": self.n, "resumed": self.initial, "of": self.total, "unit": self.unit}
            with suppress(OSError):  # the job itself reports a full disk
                Path(path).write_text(json.dumps(count))
        elapsed = self.format_dict["elapsed"]
        if (
            sys.stderr.isatty()
            or self.n == self.total
            or elapsed > self._logged + LOG_SECONDS_APART
        ):
            self._logged = elapsed
            return super().display(msg, pos)
        return False


def warnings_file(log: str) -> Path:
    return Path(log).with_suffix(".warnings")


def progress_file(log: str) -> Path:
    return Path(log).with_suffix(".progress")
