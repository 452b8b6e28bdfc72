"""One live view of a run, in place of a record for each job. Those go to `.snakemake/log/`."""

import argparse
import logging
import os
import re
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from snakemake_interface_logger_plugins.common import LogEvent

from posvc.errors import plain_errors
from posvc.progress import WATCHED_VARIABLE, progress_file, warnings_file
from posvc.report.status import STAGES, RunState, StageState, stored_runs

SECONDS_APART = 0.5
SAVE_SECONDS_APART = 2
LOG_SECONDS_APART = 60  # between lines about running stages, where there is no terminal
UNSEEN_RULES = ("select", "total")
TARGETS = "all downloads frames flow features tags models scores tables report".split()  # noqa: SIM905
# Of the plain messages, those that only tell Snakemake's routine.
ROUTINE = (
    *("host: ", "Assuming unrestricted", "Building DAG", "Using shell", "Using workflow specific"),
    *("Provided ", "Rules claiming", "Conda environments: ignored", "Select jobs", "Elapsed time"),
    *("Removing temporary output", "Complete log(s)", "Config file ", "Job ", "Activating conda"),
    "Touching output file",
)
KILLED = "posvc: A job was killed ({}). If memory ran out, run again with fewer --cores."

_watching: list["LiveView"] = []


class LiveView:
    """`settings` are Snakemake's output settings, and `format` is its own way to show a record."""

    def __init__(self, settings: Any, format: Callable[[logging.LogRecord], str]) -> None:
        _check_config_files()
        self._dry_run, self._format, self._lock = settings.dryrun, format, threading.RLock()
        self._stream = sys.stdout if settings.stdout else sys.stderr
        self._quiet = {str(each).lower().rpartition(".")[2] for each in settings.quiet or ()}
        self._quiet |= {"progress"} if "all" in self._quiet else set()
        self._as_usual = settings.dryrun or settings.verbose or settings.printshellcmds
        self._run: RunState | None = None
        self.running: dict[str, tuple[StageState, Any]] = {}
        self._live: Any = None
        self._warned: set[str] = set()
        self._told: dict[str, float] = {}
        self._stop = threading.Event()
        if self._as_usual:
            from snakemake.logging import DefaultFilter

            options = settings.debug_dag, settings.verbose, settings.dryrun, settings.printshellcmds
            self._usual_filter = DefaultFilter(settings.quiet, *options)
        else:
            os.environ[WATCHED_VARIABLE] = "1"
        _watching.append(self)

    def receive(self, record: logging.LogRecord) -> None:
        with self._lock:
            if not self._dry_run:
                self._follow(record)
            if self._as_usual:
                if self._usual_filter.filter(record):
                    self._print(self._format(record))
            elif text := self._worth_telling(record):
                self._print(text)

    def _follow(self, record: Any) -> None:
        event = getattr(record, "event", None)
        if event == LogEvent.RUN_INFO and hasattr(record, "stats") and not self._run:
            self._begin(record.stats)
        elif event == LogEvent.JOB_INFO and self._run and _is_shown(record.rule_name):
            stage = self._run.stages.setdefault(_stage(record.rule_name), StageState())
            progress = progress_file(_log_of(record)) if record.log else Path()
            if progress.is_file() and progress.stat().st_mtime < record.created:
                progress.unlink()  # an earlier run's
            stage.start(str(record.jobid), str(progress))
            self.running[str(record.jobid)] = stage, record
            self._show()
        elif event in (LogEvent.JOB_FINISHED, LogEvent.JOB_ERROR):
            job = str(record.job_id if event == LogEvent.JOB_FINISHED else record.jobid)
            if job in self.running:
                self._end_job(job, succeeded=event == LogEvent.JOB_FINISHED)
                self._show()

    def catch_up(self) -> bool:
        """Whether no job runs. With `--quiet progress`, only its benchmark tells that one ended."""
        with self._lock:
            for job, (_, record) in list(self.running.items()):
                self._warn(record)
                with suppress(OSError, TypeError):
                    if (
                        "progress" in self._quiet
                        and Path(record.benchmark).stat().st_mtime > record.created
                    ):
                        self._end_job(job, succeeded=True)
            self._show()
            return not self.running

    def _end_job(self, job: str, succeeded: bool) -> None:
        stage, record = self.running.pop(job)
        self._warn(record)
        stage.end(job, succeeded)

    def _warn(self, record: Any) -> None:
        """Tell a job's warnings, each of them once, though every shard may give the same."""
        with suppress(OSError, IndexError):
            file = warnings_file(_log_of(record))
            lines = file.read_text().splitlines() if file.stat().st_mtime > record.created else []
            if new := [line for line in dict.fromkeys(lines) if line not in self._warned]:
                self._warned.update(new)
                self._print("\n".join(new))

    def _worth_telling(self, record: Any) -> str | None:
        event = getattr(record, "event", None)
        if event == LogEvent.JOB_ERROR:
            return _failure(record) or self._format(record)
        if record.levelno >= logging.WARNING:
            # Our own scripts' failures are told from their logs.
            if ".snakemake/scripts/" not in (message := record.getMessage()):
                return self._format(record)
            killed = re.search(r"died with <Signals\.(\w+)|exit status (1[3-9]\d)", message)
            return KILLED.format(killed[1] or f"status {killed[2]}") if killed else None
        if "all" in self._quiet or (event == LogEvent.RUN_INFO and "progress" in self._quiet):
            return None
        plain = event is None and not record.getMessage().startswith(ROUTINE)
        return self._format(record) if plain or event == LogEvent.RUN_INFO else None

    def _begin(self, jobs_by_rule: dict[str, int]) -> None:
        stages: dict[str, StageState] = {}
        for rule in filter(_is_shown, dict.fromkeys([*STAGES, *jobs_by_rule])):
            if rule in jobs_by_rule:
                stages.setdefault(_stage(rule), StageState()).jobs += jobs_by_rule[rule]
        for path, run in stored_runs().items():
            if not run.is_alive:
                path.unlink(missing_ok=True)
        self._run = RunState(f"{socket.gethostname()}-{os.getpid()}", time.time(), stages)
        threading.Thread(target=self._keep_showing, daemon=True).start()

    def _keep_showing(self) -> None:
        while not self._stop.wait(SECONDS_APART):
            with self._lock:
                if self._run and not self._stop.is_set():
                    self.catch_up()
                    if time.time() > self._run.updated + SAVE_SECONDS_APART:
                        self._run.save()

    def _show(self) -> None:
        if not self._run or self._as_usual or "all" in self._quiet or self._stop.is_set():
            return
        if not any(stage.since for stage in self._run.stages.values()):
            return  # The checks before the first job may have more to say.
        lines = self._run.lines()
        if self._stream.isatty():
            self._redraw(lines)
            return
        if not self._told:
            self._print(lines[0])
        for (name, stage), line in zip(self._run.stages.items(), lines[1:], strict=True):
            if not stage.since:
                continue
            last = self._told.setdefault(name, time.time())
            if stage.finished == stage.jobs and last != float("inf"):
                self._told[name] = float("inf")
                self._print(line)
            elif stage.running and time.time() > last + LOG_SECONDS_APART:
                self._told[name] = time.time()
                self._print(line)

    def _redraw(self, lines: list[str]) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        if not self._live:
            self._live = Live(console=Console(file=self._stream), auto_refresh=False)
            self._live.start()
        self._live.update(Text("\n".join(lines), no_wrap=True, overflow="crop"), refresh=True)

    def end(self) -> None:
        with self._lock:
            self._stop.set()
            if self._run and not self._run.ended:
                self._run.ended = True
                self._run.save()
            if self._live:
                self._live.stop()
                self._live = None

    def _print(self, text: str) -> None:
        if self._live:
            self._live.console.out(text, highlight=False)
        else:
            with suppress(BrokenPipeError):
                print(text, file=self._stream, flush=True)


def end_view() -> None:
    """Let the view catch up with a run that has succeeded, so that text can follow it."""
    deadline = time.monotonic() + 1
    for view in _watching:
        while (
            not view.catch_up() and time.monotonic() < deadline
        ):  # Records reach it through a queue.
            time.sleep(0.01)
        view.end()


def _check_config_files() -> None:
    """This is posvc's only code to run before Snakemake reads them, and crashes or hangs."""
    from posvc.settings.reading import read_yaml

    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", type=Path, default=[])
    with plain_errors():
        for file in filter(Path.is_file, parser.parse_known_args()[0].configfile):
            read_yaml(file)


def _is_shown(rule: str) -> bool:
    return rule not in UNSEEN_RULES and rule not in TARGETS


def _stage(rule: str) -> str:
    return STAGES.get(rule, rule)


def _log_of(record: Any) -> str:
    return str(record.log[0]).removesuffix(" (check log file(s) for error details)")


def _failure(record: Any) -> str | None:
    """The message with which one of our scripts ends its log."""
    with suppress(OSError, IndexError):
        log = _log_of(record)
        _, found, message = Path(log).read_text(errors="replace").rpartition("\nposvc: ")
        return f"posvc: {message.strip()}\n(from {record.rule_name}; see {log})" if found else None
    return None
