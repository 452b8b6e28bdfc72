import os
import subprocess
import sys

import pytest
from posvc.runner.tickets import Ticket

from posvc.gpus import visible_gpus
from tests.workflow.project import CHECKOUT

SCRIPT = [sys.executable, CHECKOUT / "workflow_scripts/run_job.py", CHECKOUT]

JOBS = """
import errno, os, time
from pathlib import Path
from posvc.errors import PosvcError

def note_device(output: Path, wait_for: Path) -> None:
    output.write_text(os.environ["CUDA_VISIBLE_DEVICES"])
    deadline = time.monotonic() + 60
    while not wait_for.exists() and time.monotonic() < deadline:
        time.sleep(0.01)

def note_memory(output: Path, memory_mb: int | None) -> None:
    output.write_text(str(memory_mb))

def refuse() -> None:
    raise PosvcError("a.csv is bad. Mend it.")

def fill_disk() -> None:
    raise OSError(errno.ENOSPC, "No space left on device")
"""


def start(folder, name, function, gpu=False, **arguments):
    (folder / "jobs.py").write_text(JOBS)
    ticket = Ticket(folder / name / "key.json")
    ticket.issue({"call": f"jobs:{function}", "arguments": arguments, "gpu": gpu})
    variables = {"PYTHONPATH": str(folder), "TMPDIR": str(folder), "CUDA_VISIBLE_DEVICES": "4,7"}
    command = [*SCRIPT, ticket.path, folder / f"{name}.log", "1", "2000"]
    return ticket, subprocess.Popen(
        command, env=os.environ | variables, stderr=subprocess.PIPE, text=True
    )


def test_jobs_side_by_side_get_a_gpu_each_and_other_jobs_none(tmp_path):
    a, b, c = (tmp_path / f"{name}.txt" for name in "abc")
    started = [
        start(tmp_path, "a", "note_device", gpu=True, output=a, wait_for=b),
        start(tmp_path, "b", "note_device", gpu=True, output=b, wait_for=a),
        start(tmp_path, "c", "note_device", output=c, wait_for=c),
    ]
    assert [job.communicate()[1] for _, job in started] == ["", "", ""]
    assert all(ticket.is_finished for ticket, _ in started)
    assert {a.read_text(), b.read_text()} == {"4", "7"}
    assert c.read_text() == ""


@pytest.mark.parametrize(("on_slurm", "share"), [(True, "2000"), (False, "None")])
def test_only_on_slurm_is_a_job_held_to_its_request(tmp_path, monkeypatch, on_slurm, share):
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    if on_slurm:
        monkeypatch.setenv("SLURM_JOB_ID", "1")
    _, job = start(tmp_path, "job", "note_memory", output=tmp_path / "share.txt")
    job.communicate()
    assert (tmp_path / "share.txt").read_text() == share


@pytest.mark.parametrize(
    ("function", "said"), [("refuse", "a.csv is bad"), ("fill_disk", "is full")]
)
def test_a_failed_job_says_why_without_a_traceback(tmp_path, function, said):
    ticket, job = start(tmp_path, "job", function)
    _, printed = job.communicate()
    assert job.returncode == 1
    assert said in printed
    assert "Traceback" not in printed
    assert not ticket.is_finished


@pytest.mark.parametrize(("listed", "devices"), [("", []), ("-1", []), ("2, 0,-1,1", ["2", "0"])])
def test_visible_devices_follow_cudas_rules(monkeypatch, listed, devices):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", listed)
    assert visible_gpus() == devices
