"""What every script does around its one library call: log, GPU, plain errors and stamp."""

import gc
import logging
import os
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TextIO

from filelock import FileLock

from posvc.errors import PosvcError, advice
from posvc.files import digest, hash_file
from posvc.machine.gpu_sharing import own_gpu
from posvc.machine.gpus import gpu_problem
from posvc.plan.stamps import write_stamp
from posvc.progress import PROGRESS_VARIABLE, WATCHED_VARIABLE, progress_file, warnings_file


class Job:
    """Snakemake's own object, with paths in place of strings."""

    def __init__(self, snakemake: Any) -> None:
        self.input, self.output = _paths(snakemake.input), _paths(snakemake.output)
        self.params, self.wildcards = snakemake.params, snakemake.wildcards
        self.threads: int = snakemake.threads
        # Under Slurm, a node's free memory says nothing about the job's share.
        self.memory_mb = snakemake.resources.mem_mb if "SLURM_JOB_ID" in os.environ else None
        self._files = list(map(Path, snakemake.input))

    @property
    def clip_key(self) -> str:
        """Of all that decides a clip's result, but for the clip itself."""
        return digest([{**self.params.settings, "videos": None}, self.params.code])

    @property
    def resume_key(self) -> str:
        """Of all that the job reads, so that it resumes no other job's work."""
        contents = [hash_file(file) for file in self._files if file.is_file()]
        return digest([self.params.settings, self.params.code, contents])

    def run(self, function: Callable[..., object], *arguments: Any, **options: Any) -> None:
        gc.freeze()
        gc.enable()
        function(*arguments, **options)


@contextmanager
def running(snakemake: Any) -> Iterator[Job]:
    """Import the library inside this block: its threads and its GPU are chosen at import."""
    gc.disable()  # Importing torch makes millions of objects that never die.
    (log,), terminal = snakemake.log, os.fdopen(os.dup(2), "w", buffering=1)
    with Path(log).open("w") as file:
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
            yield Job(snakemake)
            write_stamp(snakemake.output, snakemake.params, snakemake.input)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if not (message := advice(error)):
            traceback.print_exc()
            message = f"{type(error).__name__}: {error}\nThe traceback is in {log}."
        if WATCHED_VARIABLE not in os.environ:  # or else the live view shows the end of the log
            print(f"posvc: {message}", file=terminal)
        sys.exit(f"\nposvc: {message}")
    sys.stdout.flush()
    os._exit(0)  # Every file is closed, and unloading torch would add a quarter of a second.


def _pass_warnings_on(log: str, terminal: TextIO) -> None:
    """Ours and the user's go to the live view or the terminal. Libraries' stay in the log."""
    warnings_file(log).unlink(missing_ok=True)
    shown: logging.Handler = logging.StreamHandler(terminal)
    if WATCHED_VARIABLE in os.environ:
        shown = logging.FileHandler(warnings_file(log), delay=True)
    shown.setFormatter(logging.Formatter("posvc: warning: %(message)s"))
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
