"""Seeing and tidying stored results, and what a job does about a damaged one."""

import shutil
import tarfile
from pathlib import Path

import pytest
import yaml
from filelock import FileLock
from typer.testing import CliRunner

from posvc.cli import app
from posvc.errors import PosvcError
from posvc.models.folder.trained_on import read_trained_on
from posvc.plan.dataset import load_datasets
from posvc.settings.load import load_config
from posvc.store.damage import damaged_among
from posvc.store.digests import Digests
from posvc.upkeep.twins import find_twins
from tests.workflow.project import CHECKOUT, Project

SLOWER = {"datasets": {"mine": {"training": {"gfn": {"scst": {"learning_rate": 0.5}}}}}}


def stored(project):
    return load_datasets(load_config(project.config), Path("results"), Digests())["mine"]


@pytest.fixture
def filled(tmp_path, monkeypatch):
    """Real results under today's names, and no views."""
    with tarfile.open(CHECKOUT / "tests/released/0.2/folder.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    project = Project(tmp_path, yaml.safe_load(Path("mine.yaml").read_text()))
    for file, twin in find_twins({"mine": stored(project)}).items():
        file.parent.mkdir(parents=True, exist_ok=True)
        twin.rename(file)
    for folder in [*Path().glob("results/mine/runs/*/*-????????"), Path("results/mine/.stamps")]:
        shutil.rmtree(folder)
    next(Path().glob("results/mine/features/*/index.json")).unlink()
    return project


def posvc(*arguments):
    done = CliRunner().invoke(
        app, [*arguments, "--configfile", "mine.yaml"], catch_exceptions=False
    )
    return done.output


def files():
    return set(filter(Path.is_file, Path("results/mine").rglob("*")))


def test_list_shows_each_result_and_what_sets_it_apart(filled):
    (run,) = Path().glob("results/mine/runs/scst/*/seed-0")
    sibling = shutil.copytree(run, run.parents[1] / "gfn-0123456789ab/seed-0")
    history = sibling / "history.json"
    history.write_text(history.read_text().replace('"temperature": 0.6', '"temperature": 0.9'))
    lines = {line.split()[0]: line for line in posvc("list").splitlines() if line}
    ours, other = (lines[str(each.relative_to("results/mine"))] for each in (run, sibling))
    assert ours.split()[-4:] == [other.split()[-4], "CIDEr", "yes", "temperature=0.6"]
    assert other.split()[-2:] == ["no", "temperature=0.9"]
    (features,) = (line for name, line in lines.items() if name.startswith("features/"))
    assert features.split()[1].endswith("kB") and features.endswith("yes")


def test_clean_deletes_only_when_told_and_only_what_nothing_selects(filled):
    assert "selects all that is stored" in posvc("clean")
    shutil.copytree("results/mine", "results/another")
    before, others = files(), set(Path("results/another").rglob("*"))
    filled.configure(SLOWER)
    assert "Nothing was deleted" in (shown := posvc("clean"))
    assert "1 of the selected shards and runs are not stored" in shown
    assert files() == before
    posvc("clean", "--delete")
    assert {file.parts[3] for file in before - files()} == {"scst"}
    assert not list(Path("results/mine/runs/scst").iterdir())
    assert set(Path("results/another").rglob("*")) == others


def test_clean_keeps_the_shards_whose_clips_the_next_run_will_copy(filled):
    Path("clips/clip00009.mp4").write_text("another video")
    shards = set(Path("results").rglob("*.h5"))
    posvc("clean", "--delete")
    assert set(Path("results").rglob("*.h5")) == shards


def test_clean_deletes_nothing_while_the_videos_are_away_or_a_run_goes_on(filled):
    before = files()
    filled.configure(SLOWER)
    with FileLock("results/.posvc/locks/mine"), pytest.raises(PosvcError, match="Another run"):
        posvc("clean", "--delete")
    shutil.move("clips", "away")
    with pytest.raises(PosvcError, match="None of the 10 videos"):
        posvc("clean", "--delete")
    assert files() == before


def test_a_video_that_cannot_be_read_just_now_stops_the_plan(filled, monkeypatch):
    def fail(path):
        raise OSError(5, "Input/output error")

    monkeypatch.setattr("posvc.store.digests.hash_file", fail)
    with pytest.raises(PosvcError, match=r"clip0000\d\.mp4.*Input/output error"):
        _ = stored(filled).stored


@pytest.mark.parametrize("pattern", ["text/tagged-*", "runs/xe/gfn-*/*/model.*", "flow/*/*.h5"])
def test_a_truncated_file_of_each_kind_is_found(filled, pattern):
    assert not list(damaged_among(files()))
    file = sorted(filled.results("mine").glob(pattern))[0]
    file.write_bytes(file.read_bytes()[:-9])
    assert [fault.path.name for fault in damaged_among(files())] == [file.name]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pattern", "rule"),
    [("runs/xe/asgn-*/*/model.safetensors", "train_xe"), ("features/*/maps-000*", "extract")],
)
def test_a_damaged_result_is_named_set_aside_and_remade(filled, pattern, rule):
    filled.configure({"experiments": "asgn"})
    wanted = "results/mine/captions/asgn/seed-0/test.json"
    if rule == "extract":
        filled.run("features")
    (file,) = filled.results("mine").glob(pattern)
    whole = file.read_bytes()
    file.write_bytes(whole[:-9])
    assert f"{file.name} is damaged" in filled.failure(wanted)
    assert file.with_name(f".{file.name}.damaged").read_bytes() == whole[:-9]
    assert {"extract", "train_pos", "train_xe"} & set(filled.pending(wanted)) == {rule}
    filled.run(wanted)
    assert len(filled.captions("mine", "asgn")) == 3
    record = read_trained_on(filled.results("mine") / "models/asgn/seed-0")
    assert (record.complete, len(record.footage), len(record.annotations)) == (True, 6, 6)
