"""All that the Snakefile asks of the library."""

import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from posvc.errors import PosvcError
from posvc.files import digest
from posvc.metrics.java import java_problem
from posvc.plan import layout
from posvc.plan.build import Plan, build_plan
from posvc.plan.code import record_fingerprints
from posvc.plan.schedule import Schedule
from posvc.plan.space import describe_space
from posvc.report.summary import summarise
from posvc.runner.garbage import long_lived
from posvc.settings.load import load_config

VIDEO_RULES = {"decode", "compute_flow", "extract"}


@contextmanager
def plain_errors() -> Iterator[None]:
    """Snakemake would wrap the message in a traceback."""
    try:
        yield
    except PosvcError as error:
        sys.exit(f"posvc: {error}")


class Pipeline:
    """A cluster job (not `leading`) reads the schedule that the leading process saved.

    That is quick, and it leaves the tickets alone.
    """

    def __init__(self, config: Mapping[str, Any], leading: bool) -> None:
        self._user_config = dict(config)
        self._saved = layout.STATE / "schedules" / f"{digest(repr(self._user_config))}.json"
        self._locks: list[FileLock] = []
        with plain_errors(), long_lived():
            if not leading and self._saved.exists():
                self.schedule = Schedule.load(self._saved)
            else:
                self.schedule = Schedule.issue(self._plan.jobs, self._plan.use_gpu)
                self.schedule.save(self._saved)
                self._print_notes()

    @cached_property
    def _plan(self) -> Plan:
        return build_plan(load_config(self._user_config))

    def start(self, pending_rules: Collection[str], own_software: bool) -> None:
        """Check what would otherwise fail hours later. Conda environments bring their own Java."""
        with plain_errors():
            if "score" in pending_rules and not own_software and (problem := java_problem()):
                raise PosvcError(problem)
            for planned in self._plan.studies:
                self._lock(planned.study.name)
                if VIDEO_RULES & set(pending_rules) and planned.study.settings.format != "demo":
                    _say(describe_space(planned.study, planned.contents))
            record_fingerprints(layout.CODE_RECORD, self._plan.fingerprints)

    def finish(self, finished_rules: Collection[str]) -> None:
        if "scoreboard" not in finished_rules:
            return
        for planned in self._plan.studies:
            where = {"dataset": planned.study.name}
            scoreboard, corpus = (layout.output(rule, where) for rule in ("scoreboard", "corpus"))
            if scoreboard.exists():
                folder = scoreboard.parent
                _say(summarise(planned.study.name, scoreboard, planned.captioned, corpus, folder))

    def _print_notes(self) -> None:
        for planned in self._plan.studies:
            for note in planned.contents.notes:
                print(f"{planned.study.name}: {note}", file=sys.stderr)

    def _lock(self, dataset: str) -> None:
        """Unlike Snakemake's own lock, this one dies with its process, even after kill -9."""
        lock = FileLock(Path(layout.STATE, "locks", dataset))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise PosvcError(
                f"Another run is writing to {layout.RESULTS / dataset}. Wait for it, or stop it."
            ) from None
        self._locks.append(lock)


def _say(text: str) -> None:
    print(f"\n{text}\n", flush=True)
