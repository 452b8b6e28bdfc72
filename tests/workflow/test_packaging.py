"""posvc away from its checkout: as a wheel, and as a module of another workflow."""

import json
import site
import subprocess
import sys
import tomllib
import venv

import pytest
import yaml

from tests.workflow.project import CHECKOUT, TINY_DEMO, Project, job_counts

IMPORTING_SNAKEFILE = """
module posvc:
    snakefile: {snakefile!r}
    config: {{"experiments": "asgn", "datasets": {{"demo": {{"clips": 12, "shards": 1}}}}}}

use rule * from posvc as posvc_*

rule mine:
    input: "results/demo/text/vocabulary.json"
    output: "copy.json"
    shell: "cp {{input}} {{output}}"
"""


def test_the_workflow_can_be_imported_as_a_module(tmp_path):
    project = Project(tmp_path, {})
    snakefile = IMPORTING_SNAKEFILE.format(snakefile=str(CHECKOUT / "Snakefile"))
    (tmp_path / "Snakefile").write_text(snakefile)
    snakemake = [sys.executable, "-m", "snakemake", "--cores", "2"]

    status, printed = project.call([*snakemake, "mine"])
    assert status == 0, printed
    assert "left" in json.loads((tmp_path / "copy.json").read_text())["words"]

    _, printed = project.call([*snakemake, "posvc_all", "--dry-run"])
    planned = job_counts(printed)
    assert planned["posvc_train_xe"] == 1
    assert "posvc_tag" not in planned


@pytest.mark.slow
def test_the_wheel_runs_the_demo_and_captions_a_real_clip(tmp_path, data):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, CHECKOUT], check=True)
    home = tmp_path / "environment"
    venv.create(home)
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run(
        [*pip, "--python", home / "bin/python", "install", "--no-deps", wheel], check=True
    )
    # The libraries are borrowed, not downloaded again. Their own .pth files, which lead to the
    # checkout, are not read.
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text("\n".join(site.getsitepackages()))
    project = Project(tmp_path / "work", TINY_DEMO | {"experiments": "gfn"})
    project.environment["PYTHONPATH"] = ""
    posvc = home / "bin/posvc"

    status, printed = project.call([posvc, "run", "--cores", "all", "--configfile", "mine.yaml"])
    assert status == 0, printed[-6000:]
    assert str(CHECKOUT / "posvc") not in printed
    assert str(packages / "posvc/workflow/profiles/default") in printed
    assert "train: XE" in printed  # the live view is part of the wheel
    assert (project.results("demo") / "report.html").exists()

    clip = data / "msvd/videos/jbzaMtPYtl8_48_58.avi"
    model = "results/demo/models/gfn/seed-0"
    status, printed = project.call([posvc, "caption", clip, "--model", model, "--json"])
    assert status == 0, printed
    line = json.loads(printed.splitlines()[-1])
    assert list(line) == ["video", "caption", "pos", "score"]
    assert line["caption"]


def test_the_conda_environment_has_what_the_jobs_import():
    needed = set(
        tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    )
    *programs, from_pip = yaml.safe_load((CHECKOUT / "envs/posvc.yaml").read_text())["dependencies"]
    assert {name for name in needed if not name.startswith(("snakemake", "typer", "rich"))} <= set(
        from_pip["pip"]
    )
    assert any(program.startswith("openjdk") for program in programs)
