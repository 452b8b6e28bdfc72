"""Which of a machine's GPUs each job gets. Snakemake counts GPUs, but never assigns them."""

import itertools
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

RETRY_SECONDS = 0.2
MIB_PER_JOB = 16_000
MOST_JOBS = 4

JobsPerGpu = int | Literal["auto"]


def gpu_places(jobs_per_gpu: JobsPerGpu) -> list[tuple[str, int]]:
    """A device and a number for each job that may run at once. Every card comes up before any
    comes up again."""
    devices = visible_gpus()
    if not devices:
        return []
    jobs = _jobs_that_fit(devices) if jobs_per_gpu == "auto" else int(jobs_per_gpu)
    return [(device, number) for number in range(jobs) for device in devices]


@contextmanager
def own_gpu(jobs_per_gpu: JobsPerGpu = 1) -> Iterator[None]:
    """Wait for a free place on a device, and hide the other devices."""
    places = gpu_places(jobs_per_gpu)
    if not places:
        yield
        return
    # Every allocation of a scheduler may call its device "0", so each has its own locks.
    allocation = os.environ.get("SLURM_JOB_ID", "local")
    folder = Path(tempfile.gettempdir(), f"posvc-gpus-{os.getuid()}-{allocation}")
    while True:
        for device, number in places:
            lock = FileLock(folder / f"{device.replace('/', '-')}-{number}.lock")
            try:
                held = lock.acquire(blocking=False)
            except Timeout:
                continue
            with held:
                os.environ["CUDA_VISIBLE_DEVICES"] = device
                yield
            return
        time.sleep(RETRY_SECONDS)


def visible_gpus() -> list[str]:
    """The devices that this process may use, found without starting CUDA."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        return [uuid for (uuid,) in _query("uuid")]
    devices = (device.strip() for device in listed.split(","))
    return list(itertools.takewhile(lambda device: device not in ("", "-1"), devices))


def _jobs_that_fit(devices: list[str]) -> int:
    """On the least of the cards. An exclusive card takes one process, and under MIG a job has
    only a slice of the memory that is listed."""
    fitting = []
    fields = "memory.total,compute_mode,mig.mode.current"
    for memory, mode, mig in _query(fields, f"--id={','.join(devices)}"):
        whole = memory.isdigit() and mode == "Default" and mig != "Enabled"
        fitting.append(int(memory) // MIB_PER_JOB if whole else 1)
    return max(1, min(MOST_JOBS, min(fitting, default=1)))


def _query(fields: str, *options: str) -> list[list[str]]:
    """A row for each card."""
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader,nounits", *options]
    answer = subprocess.run(query, capture_output=True, text=True, check=False)
    lines = answer.stdout.splitlines() if answer.returncode == 0 else []
    return [line.strip().split(", ") for line in lines if line.strip()]
