"""Whichever library meets a full disk, the user is told so."""

import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save_file

from posvc.datasets.demo_render import _encode
from posvc.errors import DiskFull, PosvcError, advice
from posvc.files import atomic
from posvc.store import hdf5
from posvc.training.history import Curves, Point
from tests.full_disk import disk_that_fills_at

NOISE = np.random.default_rng(0).integers(0, 256, (4, 64, 64, 3), np.uint8)


def figure(path):
    from matplotlib.figure import Figure

    Figure().savefig(path, format="png")


def shard(path):
    with hdf5.create(path) as file:
        file["a"] = NOISE


def curves(path):
    with closing(Curves(path.parent, "CIDEr", [Point(step, 1, 1, 1, 1) for step in range(50)])):
        pass


def wrapped(path):
    try:
        path.write_bytes(NOISE.tobytes())
    except OSError:
        raise PosvcError("Cannot download it. Check the network.") from None


WRITERS = {
    "safetensors": lambda path: save_file({"a": NOISE}, path),
    "matplotlib": figure,
    "Pillow": lambda path: Image.fromarray(NOISE[0]).save(path, "PNG"),
    "PyAV": lambda path: _encode(NOISE, path),
    "HDF5": shard,
    "TensorBoard": curves,
    "a copy": lambda path: shutil.copyfile(__file__, path),
    "another message": wrapped,
}


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("writer", WRITERS)
def test_every_writer_says_so(tmp_path, writer):
    write = WRITERS[writer]
    write(tmp_path / "with room")  # so that no module is compiled onto the full disk
    with disk_that_fills_at(1000), pytest.raises(Exception) as failure:
        write(tmp_path / "a")
    assert "the disk is full" in advice(failure.value)
    with (
        disk_that_fills_at(1000),
        pytest.raises(DiskFull, match=r"result.*: the disk is full"),
        atomic(tmp_path / "result") as scratch,
    ):
        write(scratch)
    assert not list(tmp_path.glob("*result*"))


def test_other_errors_are_not_taken_for_it():
    assert advice(ValueError("the disk")) is None
    assert advice(PosvcError("A caption: File too large")) == "A caption: File too large"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no /dev/full")
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_output_that_is_sent_to_a_full_disk(unbuffered):
    command = [sys.executable, "-m", "posvc", "--version"]
    with Path("/dev/full").open("w") as full:
        environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
        run = subprocess.run(
            command, stdout=full, stderr=subprocess.PIPE, text=True, env=environment
        )
    (line,) = run.stderr.splitlines()
    assert run.returncode == 1 and "the disk is full" in line
