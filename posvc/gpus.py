"""Give each job a GPU of its own. Snakemake counts GPUs but never assigns them."""

import itertools
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

RETRY_SECONDS = 0.2


def visible_gpus() -> list[str]:
    """The devices that this process may use, found without starting CUDA."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        if not shutil.which("nvidia-smi"):
            return []
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        answer = subprocess.run(query, capture_output=True, text=True, check=False)
        listed = ",".join(answer.stdout.split()) if answer.returncode == 0 else ""
    devices = (device.strip() for device in listed.split(","))
    return list(itertools.takewhile(lambda device: device not in ("", "-1"), devices))


@contextmanager
def own_gpu() -> Iterator[None]:
    """Wait for a free device, and hide the others from this process."""
    devices = visible_gpus()
    if not devices:
        yield
        return
    # Every allocation of a scheduler may call its device "0", so each has its own locks.
    allocation = os.environ.get("SLURM_JOB_ID", "local")
    folder = Path(tempfile.gettempdir(), f"posvc-gpus-{os.getuid()}-{allocation}")
    for device in itertools.cycle(devices):
        try:
            held = FileLock(folder / f"{device.replace('/', '-')}.lock").acquire(blocking=False)
        except Timeout:
            time.sleep(RETRY_SECONDS / len(devices))
            continue
        with held:
            os.environ["CUDA_VISIBLE_DEVICES"] = device
            yield
        return
