"""The demo through a real one-node Slurm, with the profile that users get."""

import re
import shutil

import pytest

from tests.workflow.project import CHECKOUT, POSVC, TINY_DEMO, Project

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("slurmctld"), reason="needs slurm-wlm and munge"),
]

HUNGRY_BACKBONE = """
import __main__
from posvc.backbones.flow_histograms import FlowHistograms

class Hungry(FlowHistograms):
    def __init__(self, weights):
        if __main__.job.memory_mb < 16000:  # the memory that the job was told it has
            raise MemoryError
        super().__init__()
"""
QUICK_POLLING = [
    *("--slurm-status-command", "squeue", "--slurm-no-account"),
    *("--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1"),
]
LIST_JOBS = (
    "squeue --states=all --noheader --Format=Comment:200,State,tres-alloc:200,TimeLimit,Partition"
)


def test_the_demo_runs_on_two_partitions_and_a_retry_gets_more_memory(tmp_path):
    project = Project(tmp_path, TINY_DEMO | {"experiments": "gfn"})
    (tmp_path / "hungry.py").write_text(HUNGRY_BACKBONE)
    hungry = {"type": "custom", "model": "hungry.py:Hungry", "input": "flow"}
    streams = dict.fromkeys(["content", "motion", "map_2d", "map_3d"], "hungry")
    project.configure({"backbones": {"hungry": hungry}, "datasets": {"demo": {"streams": streams}}})
    command = project.command("scores", "--profile", CHECKOUT / "profiles/slurm", *QUICK_POLLING)
    command += ["--config", "gpu_partition=gpu", "--default-resources", "slurm_partition=cpu"]
    del command[command.index("--cores") : command.index("--cores") + 2]

    status, printed = project.call(
        [CHECKOUT / "tests/slurm/cluster.sh", "bash", "-c", f'"$@" && {LIST_JOBS}', "-", *command]
    )

    assert status == 0, printed[-6000:]
    assert [row["experiment"] for row in project.scores("demo")] == ["gfn"]
    jobs = re.findall(
        r"^rule_(\w+?)_wildcards\S* +(\w+) +\S*mem=(\w+)\S* +(\S+) +(\w+)", printed, re.M
    )
    assert sorted(job[1:] for job in jobs if job[0] == "extract") == [
        ("COMPLETED", "16000M", "12:00:00", "gpu"),
        ("FAILED", "8000M", "12:00:00", "gpu"),
    ]
    partitions = {name: {job[0] for job in jobs if job[-1] == name} for name in ("cpu", "gpu")}
    assert partitions == {
        "gpu": {"compute_flow", "extract", "train_pos", "train_xe", "caption"},
        "cpu": {"render_demo", "decode", "tag", "score"},
    }
    assert "clips" in project.call([*POSVC, "status"])[1]
