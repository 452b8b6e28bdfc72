"""What every script does around its one library call: log, GPU, plain errors and damage."""

import gc
import logging
import os
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TextIO

from filelock import FileLock

from posvc.errors import Damaged, PosvcError, advice, plain_errors, printable
from posvc.machine.gpu_sharing import own_gpu
from posvc.machine.gpus import gpu_problem
from posvc.progress import PROGRESS_VARIABLE, WATCHED_VARIABLE, progress_file, warnings_file
from posvc.store.damage import damaged_among, set_aside, was_set_aside
from posvc.store.digests import CACHE, Digests, check_as_planned
from posvc.store.record import record_versions

if TYPE_CHECKING:
    from posvc.store.parts import Donors


class Job:
    """Snakemake's own object, with paths in place of strings and the planner's settings by name."""

    def __init__(self, snakemake: Any) -> None:
        self.input, self.output = _paths(snakemake.input), _paths(snakemake.output)
        self.params, self.wildcards = snakemake.params, snakemake.wildcards
        self.settings = SimpleNamespace(**snakemake.params.get("settings", {}))
        self.threads: int = snakemake.threads
        # Under Slurm, a node's free memory says nothing about the job's share.
        self.memory_mb = snakemake.resources.get("mem_mb") if "SLURM_JOB_ID" in os.environ else None

    def donors(self, rule: str) -> "Donors":
        """For a shard: every dataset's folders of its kind, unless it must be computed afresh."""
        from posvc.store.parts import NO_DONORS, Donors

        shard, *_ = outputs = list(vars(self.output).values())
        if self.settings.anew or any(map(was_set_aside, outputs)):
            return NO_DONORS
        kind = f"*/{shard.parents[1].name}/{shard.parent.name.rpartition('-')[0]}-*/"
        return Donors(sorted(shard.parents[3].glob(kind)), partial(self._old_keys, rule))

    def _old_keys(self, rule: str, producer: Any) -> dict[str, str]:
        from posvc.upkeep.migration import old_keys

        return old_keys(rule, vars(self.settings), producer)

    def run(self, function: Callable[..., object], *arguments: Any, **options: Any) -> None:
        gc.freeze()
        gc.enable()
        function(*arguments, **options)


@contextmanager
def running(snakemake: Any) -> Iterator[Job]:
    """Import the library inside this block: its threads and its GPU are chosen at import."""
    gc.disable()  # Importing torch makes millions of objects that never die.
    (log,), terminal = snakemake.log, os.fdopen(os.dup(2), "w", buffering=1)
    with plain_errors(), Path(log).open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    _pass_warnings_on(log, terminal)
    os.environ[PROGRESS_VARIABLE] = str(progress_file(log))
    for variable in ("NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):  # Snakemake sets the others
        os.environ[variable] = str(snakemake.threads)
    if not snakemake.resources.get("gpu"):
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    try:
        # The lock waits for a twin that outlived a killed workflow.
        with FileLock(Path(log).with_suffix(".lock")), own_gpu(snakemake.config["jobs_per_gpu"]):
            if problem := gpu_problem():
                raise PosvcError(problem)
            job = Job(snakemake)
            if planned := getattr(job.settings, "planned", None):
                check_as_planned(planned, Digests(CACHE))
            yield job
            if versions := getattr(job.settings, "versions", None):
                with suppress(OSError, PosvcError):  # or Snakemake would delete the finished result
                    record_versions(Path(snakemake.config["versions"]), versions)
            sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if not (message := _set_damage_aside(error, snakemake.input) or advice(error)):
            traceback.print_exc()
            message = f"{type(error).__name__}: {error}\nThe traceback is in {log}."
        if not _log(f"\nposvc: {message}") or WATCHED_VARIABLE not in os.environ:
            print(f"posvc: {message}", file=terminal)  # or else the live view shows the log's end
        sys.exit(1)
    os._exit(0)  # Every file is closed, and unloading torch would add a quarter of a second.


def _log(text: str) -> bool:
    """False if the disk has no room for it."""
    with suppress(OSError):
        print(text, file=sys.stderr, flush=True)
        return True
    return False


def _set_damage_aside(error: Exception, inputs: list[str]) -> str:
    """Whatever the error, a damaged input would explain it. Every input is a result of ours."""
    found = {error.path: error} if isinstance(error, Damaged) else {}
    with suppress(OSError, LookupError, TypeError):
        found |= {fault.path: fault for fault in damaged_among(map(Path, inputs))}
    lines = [
        f"{fault} It is now {set_aside(path).name}."
        for path, fault in found.items()
        if path.exists()
    ]
    return "\n".join([*lines, "Run the same command again, to have it remade."]) if lines else ""


class _Warning(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record), keep="\n")


def _pass_warnings_on(log: str, terminal: TextIO) -> None:
    """Ours and the user's go to the live view or the terminal. Libraries' stay in the log."""
    warnings_file(log).unlink(missing_ok=True)
    shown: logging.Handler = logging.StreamHandler(terminal)
    if WATCHED_VARIABLE in os.environ:
        shown = logging.FileHandler(warnings_file(log), delay=True)
    shown.setFormatter(_Warning("posvc: warning: %(message)s"))
    logger, usual = logging.getLogger("posvc"), warnings.showwarning
    logger.handlers = [shown, logging.StreamHandler()]

    def show(message: Any, category: Any, filename: str, *rest: Any, **options: Any) -> None:
        if re.search(r"-packages/(?!posvc/)", filename) or not issubclass(category, UserWarning):
            usual(message, category, filename, *rest, **options)
        else:
            logger.warning("%s", message)

    warnings.showwarning = show


def _paths(files: Any) -> SimpleNamespace:
    return SimpleNamespace(
        **{
            name: Path(value) if isinstance(value, str) else list(map(Path, value))
            for name, value in files.items()
        }
    )
