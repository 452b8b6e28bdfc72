"""posvc away from its checkout: as a wheel, under conda, and as a module of another workflow."""

import json
import pickle
import re
import shutil
import site
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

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
PICKLING_SNAKEFILE = """
import pickle
from pathlib import Path

config["datasets"]["demo"]["videos"] = Path("results/demo/videos")

include: {!r}

onstart:
    params = {{job.rule.name: list(job.params) for job in workflow.dag.jobs if job.is_script}}
    Path("jobs.pickle").write_bytes(pickle.dumps((config, params), protocol=4))
    raise SystemExit
"""
METRIC = """
import json, pathlib, shutil, sys

def where(predictions, references):
    pathlib.Path("where.json").write_text(json.dumps([sys.executable, shutil.which("java")]))
    return [0 for _ in predictions]
"""
HAS_CONDA = bool(shutil.which("conda"))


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


class PortableUnpickler(pickle.Unpickler):
    """Knows only our classes. Another may lie elsewhere in a job's Python, as PosixPath does."""

    def find_class(self, module, name):
        assert module.startswith("posvc.") or (module, name) == ("pkgutil", "resolve_name")
        return super().find_class(module, name)


def test_what_a_job_is_handed_loads_in_any_python(tmp_path):
    own = {"learned_metrics": ["FrameScore"], "custom_metrics": {"where": "metric.py:where"}}
    project = Project(tmp_path, TINY_DEMO | {"tables": "control,asgn-figure-3,gfn-2"})
    project.configure({"datasets": {"demo": own | {"constant_sentence": True}}})
    (tmp_path / "metric.py").write_text(METRIC)
    (tmp_path / "Snakefile").write_text(PICKLING_SNAKEFILE.format(str(CHECKOUT / "Snakefile")))
    command = [sys.executable, "-m", "snakemake", "all", "playable", "-c1"]
    status, printed = project.call([*command, "--configfile", "mine.yaml"])
    assert status == 0, printed
    with (tmp_path / "jobs.pickle").open("rb") as file:
        config, params = PortableUnpickler(file).load()
    scripts = {script.stem for script in CHECKOUT.glob("workflow_scripts/*.py")}
    assert scripts - params.keys() == {"posvc_job", "train", "import_predictions"}
    assert params["decode"][0]["videos"][0].path.parent == Path("results/demo/videos")
    assert config["datasets"]["demo"]["videos"] == Path("results/demo/videos")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """One tiny demo serves the wheel and, where there is conda, its environment too."""
    folder = tmp_path_factory.mktemp("wheel")
    pip, home = [sys.executable, "-m", "pip", "--quiet"], folder / "environment"
    subprocess.run([*pip, "wheel", "--no-deps", "-w", folder, CHECKOUT], check=True)
    venv.create(home)
    (wheel,) = folder.glob("*.whl")
    subprocess.run(
        [*pip, "--python", home / "bin/python", "install", "--no-deps", wheel], check=True
    )
    project = Project(folder / "work", TINY_DEMO | {"experiments": "gfn"})
    project.configure({"datasets": {"demo": {"custom_metrics": {"where": "metric.py:where"}}}})
    (project.folder / "metric.py").write_text(METRIC)
    # The libraries are borrowed, not downloaded again. Their own .pth files, which lead to the
    # checkout, are not read.
    (project.packages,) = home.glob("lib/*/site-packages")
    (project.packages / "libraries.pth").write_text("\n".join(site.getsitepackages()))
    project.environment = {"PYTHONPATH": "", "CONDA_DEFAULT_CHANNELS": "conda-forge"}
    project.environment["PIP_COMPILE"] = "0"  # Few of the modules are ever imported.
    project.posvc, options = home / "bin/posvc", ["--sdm", "conda"] if HAS_CONDA else []
    project.command = lambda *more: [
        *(project.posvc, "run", "--cores", "all", "--configfile", "mine.yaml", *options, *more)
    ]
    try:
        project.printed = project.run()
        yield project
    finally:
        shutil.rmtree(project.folder / ".snakemake/conda", ignore_errors=True)  # 6 GB


@pytest.mark.slow
def test_the_wheel_runs_the_demo_and_captions_a_real_clip(data, installed):
    assert str(CHECKOUT / "posvc") not in installed.printed
    assert str(installed.packages / "posvc/workflow/profiles/default") in installed.printed
    assert "train: XE" in installed.printed  # the live view is part of the wheel
    assert (installed.results("demo") / "report.html").exists()

    clip = data / "msvd/videos/jbzaMtPYtl8_48_58.avi"
    model = "results/demo/models/gfn/seed-0"
    status, printed = installed.call([installed.posvc, "caption", clip, "--model", model, "--json"])
    assert status == 0, printed
    line = json.loads(printed.splitlines()[-1])
    assert list(line) == ["video", "caption", "pos", "score"]
    assert line["caption"]


@pytest.mark.slow
@pytest.mark.skipif(not HAS_CONDA, reason="needs conda")
def test_under_conda_jobs_run_in_an_environment_that_lacks_nothing(installed):
    (python,) = installed.folder.resolve().glob(".snakemake/conda/*/bin/python")
    used = json.loads((installed.folder / "where.json").read_text())
    assert all(Path(program).is_relative_to(python.parents[1]) for program in used)

    # A job falls back on the host's libraries, which would hide a missing one.
    scripts = "".join(script.read_text() for script in CHECKOUT.glob("workflow_scripts/*.py"))
    modules = sorted(set(re.findall(r"from (posvc\.[.\w]+) import", scripts)))
    modules += ["posvc.backbones.timm_network", "posvc.flow.cpu.pairs", "stanza", "textblob"]
    alone = ["env", f"PYTHONPATH={installed.packages}", python, "-s", "-c"]
    status, printed = installed.call([*alone, f"import {', '.join(modules)}"])
    assert status == 0, printed


@pytest.mark.slow
@pytest.mark.skipif(not HAS_CONDA, reason="needs conda")
def test_under_conda_a_changed_environment_deletes_no_result(installed):
    with (installed.packages / "posvc/workflow/envs/posvc.yaml").open("a") as file:
        file.write("      - spacy\n")
    assert installed.pending() == {}
    planned = installed.pending("--rerun-triggers", "software-env")
    assert planned.keys().isdisjoint(["decode", "extract", "tag", "train_xe"])


def test_the_conda_environment_has_what_the_jobs_import():
    needed = set(
        tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    )
    *programs, from_pip = yaml.safe_load((CHECKOUT / "envs/posvc.yaml").read_text())["dependencies"]
    assert {name for name in needed if not name.startswith(("snakemake", "typer", "rich"))} <= set(
        from_pip["pip"]
    )
    assert any(program.startswith("openjdk") for program in programs)
