"""Stamps: a second record of each job's params, kept with its results.

Snakemake reruns a job whose params have changed, but only while `.snakemake/` remembers the old
ones, and it never notices a damaged output. So each job leaves a stamp among its outputs, and takes
one marker as an input. The marker counts, and is renewed, only where a stamp shows what Snakemake
cannot know. Everywhere else it is `ancient`, and Snakemake gives its own reasons.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from posvc.errors import PosvcError
from posvc.files import read_versioned, write_text, write_versioned

# A folder, since Snakemake overlooks the date of a small file whose bytes are the same.
MARKER = Path(".snakemake/posvc/stamp-differs-or-file-damaged")
TRACKED = ("settings", "code")  # the params that decide a result
EDITABLE = (".md", ".tex", ".csv", ".html")  # a user may have shortened these on purpose


def write_stamp(outputs: Any, params: Any, inputs: Any) -> None:
    """Each argument is one of Snakemake's named lists."""
    for name, fingerprint in params.get("code", {}).items():
        write_text(Path(outputs.stamp.rpartition(".stamps")[0], ".stamps/code", name), fingerprint)
    content = {
        "params": {name: params[name] for name in TRACKED if params.get(name)},
        "inputs": [name for name, files in inputs.items() if files],
        "sizes": {name: _size(Path(file)) for name, file in outputs.items() if name != "stamp"},
    }
    write_versioned(Path(outputs.stamp), "stamp", 1, content)


class Stamps:
    """`workflow` is Snakemake's. `released` tells which jobs the first release has done."""

    def __init__(self, plan: Any, workflow: Any, released: Callable[[str, Any], bool]) -> None:
        self._plan, self.workflow, self._released = plan, workflow, released
        self.renew_marker = cache(MARKER.touch)

    def read(self, rule: str, job: Any) -> dict[str, Any] | None:
        with suppress(PosvcError):
            return read_versioned(self._plan.outputs(rule, job)["stamp"], "stamp", 1)
        return None

    def is_current(self, rule: str, job: Any) -> bool:
        if stamp := self.read(rule, job):
            params = getattr(self._plan.rules, rule).params
            return bool(stamp["params"] == {n: params[n](job) for n in TRACKED if params.get(n)})
        return self.workflow.is_main_process and self._released(rule, job)

    def snakemake_would_miss(self, rule: str, job: Any) -> bool:
        """Whether the job must run for a reason that Snakemake's own triggers cannot see."""
        MARKER.mkdir(parents=True, exist_ok=True)
        stamp, outputs = self.read(rule, job), self._plan.outputs(rule, job)
        if not self.workflow.is_main_process:  # A job on a cluster does as it is told.
            return False
        watches_params = "PARAMS" in self._triggers  # The first release's profiles turn it off.
        for name, path in outputs.items():
            whole = stamp["sizes"].get(name, 0) if stamp and path.suffix not in EDITABLE else 0
            if path.exists() and _size(path) < whole:
                return True
        trusted = stamp and watches_params and self._has_record(outputs["stamp"])
        return not trusted and not self.is_current(rule, job)

    def _has_record(self, stamp: Path) -> bool:
        """Of this very file, and not of one that a backup or a copy has since replaced."""
        record = self.workflow.persistence.metadata(self.workflow.inputfile(str(stamp)))
        return bool(record) and abs((record.endtime or 0) - stamp.stat().st_mtime) < 1e-3

    @cached_property
    def _triggers(self) -> set[str]:
        """Snakemake reruns all that is older than its script: after a reinstall, everything.

        No rule can opt out of that, so the scripts, which count by fingerprint, are made old.
        """
        options = self.workflow.dag_settings
        try:
            for script in self._plan.scripts.glob("*.py"):
                if script.stat().st_mtime > 1:
                    os.utime(script, (1, 1))
        except OSError:  # a read-only install
            options.rerun_triggers = {t for t in options.rerun_triggers if t.name != "CODE"}
        return {trigger.name for trigger in options.rerun_triggers}


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())
