"""What every script does around its library call."""

import os
import subprocess
import sys

import pytest

from tests.workflow.project import CHECKOUT

SCRIPT = """
import errno, os, sys, time
from pathlib import Path
from types import SimpleNamespace
from snakemake.iocontainers import Namedlist
from posvc.errors import PosvcError
from posvc_job import running

name, gpus, body = sys.argv[1:]
snakemake = SimpleNamespace(
    input=Namedlist(),
    output=Namedlist(fromdict={"note": f"{name}.txt"}),
    resources=Namedlist(fromdict={"gpu": int(gpus), "mem_mb": 2000}),
    config={"jobs_per_gpu": 2},
    params=Namedlist(), wildcards=Namedlist(), threads=1, log=[f"{name}.log"],
)
with running(snakemake) as job:
    exec(body)
"""
NOTE_DEVICE = """
job.output.note.write_text(os.environ["CUDA_VISIBLE_DEVICES"])
deadline = time.monotonic() + 60
while not Path("{}.txt").exists() and time.monotonic() < deadline:
    time.sleep(0.01)
"""


def start(folder, name, body, gpus=0):
    variables = {
        "PYTHONPATH": os.pathsep.join([str(CHECKOUT), str(CHECKOUT / "workflow_scripts")]),
        "TMPDIR": str(folder),
        "CUDA_VISIBLE_DEVICES": "4,7",
    }
    command = [sys.executable, "-c", SCRIPT, name, str(gpus), body]
    return subprocess.Popen(
        command, cwd=folder, env=os.environ | variables, stderr=subprocess.PIPE, text=True
    )


def test_jobs_side_by_side_get_a_gpu_each_and_other_jobs_none(tmp_path):
    started = [
        start(tmp_path, "a", NOTE_DEVICE.format("b"), gpus=1),
        start(tmp_path, "b", NOTE_DEVICE.format("a"), gpus=1),
        start(tmp_path, "c", NOTE_DEVICE.format("c")),
    ]
    assert [job.communicate()[1] for job in started] == ["", "", ""]
    a, b, c = ((tmp_path / f"{name}.txt").read_text() for name in "abc")
    assert ({a, b}, c) == ({"4", "7"}, "")


@pytest.mark.parametrize(("on_slurm", "share"), [(True, "2000"), (False, "None")])
def test_only_on_slurm_is_a_job_held_to_its_request(tmp_path, monkeypatch, on_slurm, share):
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    if on_slurm:
        monkeypatch.setenv("SLURM_JOB_ID", "1")
    start(tmp_path, "job", "job.output.note.write_text(str(job.memory_mb))").communicate()
    assert (tmp_path / "job.txt").read_text() == share


@pytest.mark.parametrize(
    ("error", "said"),
    [("PosvcError('a.csv is bad')", "a.csv is bad"), ("OSError(errno.ENOSPC, '')", "is full")],
)
def test_a_failed_job_says_why_without_a_traceback(tmp_path, error, said):
    job = start(tmp_path, "job", f"raise {error}")
    _, printed = job.communicate()
    assert job.returncode == 1
    assert said in printed
    assert "Traceback" not in printed + (tmp_path / "job.log").read_text()


def test_a_full_disk_is_named_even_if_the_log_has_no_room_for_that(tmp_path, monkeypatch):
    monkeypatch.setenv("POSVC_WATCHED", "1")
    fill = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    job = start(tmp_path, "job", f"{fill}; job.output.note.write_text('a')")
    assert job.communicate()[1].count("the disk is full") == 1
    assert job.returncode
