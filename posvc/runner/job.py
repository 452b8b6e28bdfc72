"""Run the function call that a ticket holds."""

import argparse
import errno
import importlib
import inspect
import os
import sys
import time
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, get_type_hints

from filelock import FileLock

from posvc.errors import PosvcError
from posvc.gpus import own_gpu
from posvc.runner.garbage import long_lived
from posvc.runner.tickets import Ticket
from posvc.runner.timing import record_timing
from posvc.settings.parse import parse

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)


def bind(
    call: str, arguments: Mapping[str, Any], key: str, threads: int, memory_mb: int | None = None
) -> tuple[Callable[..., object], dict[str, Any]]:
    """Import `module:function`, and give its JSON arguments the types that it declares."""
    module, name = call.split(":")
    function = getattr(importlib.import_module(module), name)
    signature, hints = inspect.signature(function), get_type_hints(function)
    typed = {name: parse(hints[name], value, name) for name, value in arguments.items()}
    offered = {"key": key, "threads": threads, "memory_mb": memory_mb}
    typed |= {name: value for name, value in offered.items() if name in signature.parameters}
    signature.bind(**typed)
    return function, typed


def run(ticket: Ticket, threads: int, requested_mb: int) -> None:
    job = ticket.read()
    # Under Slurm, a node's free memory says nothing about the job's share.
    memory_mb = requested_mb if "SLURM_JOB_ID" in os.environ else None
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
    if not job["gpu"]:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    # The lock waits for a twin that outlived a killed workflow.
    with FileLock(ticket.lock), own_gpu():
        ticket.void()
        started = time.perf_counter()
        with long_lived():
            function, arguments = bind(
                job["call"], job["arguments"], ticket.key, threads, memory_mb
            )
        imported = time.perf_counter()
        function(**arguments)
        record_timing(ticket.timing, imported - started, time.perf_counter() - started)
        ticket.finish()


def _advice(error: Exception, log: Path) -> str:
    if isinstance(error, PosvcError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk under {Path.cwd()} is full. Free some space and run the command again."
    return f"{type(error).__name__}: {error}\nThe traceback is in {log}."


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ticket", type=Path)
    parser.add_argument("log", type=Path)
    parser.add_argument("threads", type=int)
    parser.add_argument("requested_mb", type=int)
    options = parser.parse_args()

    terminal = os.fdopen(os.dup(sys.stderr.fileno()), "w", buffering=1)
    with options.log.open("w") as log:
        os.dup2(log.fileno(), sys.stdout.fileno())
        os.dup2(log.fileno(), sys.stderr.fileno())
    if terminal.isatty():
        sys.stderr = terminal  # progress bars
    else:
        os.environ.setdefault("TQDM_MININTERVAL", "30")
    try:
        run(Ticket(options.ticket), options.threads, options.requested_mb)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        print(f"posvc: {_advice(error, options.log)}", file=terminal)
        print(error if isinstance(error, PosvcError) else traceback.format_exc())
        return 1
    return 0
