"""Better defaults must not retrain a study that holds on to the results of release 0.1."""

import subprocess

import pytest
import yaml

from posvc.plan.fingerprints import portable
from posvc.settings import load
from posvc.settings.load import FIRST_RELEASE_CODE, load_config, load_studies, workflow_folder

DATASETS = ["demo", "msvd", "msrvtt", "activitynet"]


@pytest.fixture(scope="module")
def released():
    command = ["git", "show", "731223c:config.yaml"]
    shown = subprocess.run(command, cwd=workflow_folder(), capture_output=True)
    if shown.returncode:
        pytest.skip("this checkout lacks the first release")
    return yaml.safe_load(shown.stdout)


@pytest.fixture
def filled_by_the_release(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FIRST_RELEASE_CODE.parent.mkdir(parents=True)
    FIRST_RELEASE_CODE.touch()


def experiments(user, released):
    selection = {"dataset": DATASETS, "experiments": list(released["experiment_definitions"])}
    return portable([study.experiments for study in load_studies(load_config(user | selection))])


def test_an_upgraded_folder_keeps_the_settings_of_every_experiment(
    released, filled_by_the_release, monkeypatch
):
    held, tracked = (experiments({"track_code": each}, released) for each in (False, True))

    today = load.read_yaml(workflow_folder() / "config.yaml")
    # The release's own file, and nothing of today's but the keys that it lacked.
    then = today | {key: released[key] for key in ("datasets", "experiment_definitions")}
    for name, preset in released["presets"].items():
        merged = today["presets"][name] | preset
        merged["training"] = today["presets"][name]["training"] | preset["training"]
        then["presets"][name] = merged
    monkeypatch.setattr(load, "read_yaml", lambda path: then)
    assert held == experiments({}, released) != tracked


def test_a_new_folder_gets_the_defaults_of_today_with_code_untracked(
    released, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert experiments({"track_code": False}, released) == experiments({}, released)
