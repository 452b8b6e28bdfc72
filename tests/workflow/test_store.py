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
from posvc.files import hash_file
from posvc.models.folder.trained_on import read_trained_on
from posvc.plan.dataset import load_datasets
from posvc.plan.views import Views
from posvc.settings.load import load_config
from posvc.store.damage import damaged_among
from posvc.store.digests import Digests, check_as_planned
from posvc.store.features import write_index
from posvc.store.record import record_versions, recorded_versions
from posvc.upkeep.twins import find_twins
from tests.models.example import blocks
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


def test_clean_keeps_features_that_the_config_imports(filled):
    (variant,) = Path().glob("results/mine/features/*")
    copy = shutil.copytree(variant, variant.with_name("older-0123abcd"))
    write_index(
        copy / "index.json", None, *(sorted(copy.glob(f"{k}-*")) for k in ("sequences", "maps"))
    )
    assert "older-0123abcd" in posvc("clean")
    filled.configure({"backbones": {"saved": {"type": "features", "path": str(copy)}}})
    assert "selects all that is stored" in posvc("clean")


def test_clean_takes_no_absent_file_for_a_changed_one(filled):
    filled.configure({"backbones": {"saved": {"type": "features", "path": "unmounted.h5"}}})
    filled.configure({"datasets": {"mine": {"streams": {"content": "saved"}}}})
    with pytest.raises(PosvcError, match=r"unmounted\.h5 is missing"):
        posvc("clean", "--delete")


def test_linking_that_was_cut_short_goes_on(filled):
    shutil.copytree("results/mine", "results/other")
    next(Path().glob("results/mine/runs/scst/*/*/recipe.json")).unlink()
    planned = filled.pending("models")
    assert (planned["adopt"], "train_scst" in planned) == (1, False)


def test_each_setting_of_a_users_family_counts(filled):
    fields = "hidden_size: int = 192\n    words: Path | None = None\n    cap: int | None = 5"
    code = blocks("python")[0].replace("hidden_size: int = 192", fields)
    Path("own.py").write_text(f"from pathlib import Path\n{code}")
    Path("a.txt").write_text("a")
    Path("b.txt").write_text("b")
    changes = [{}, {"cap": None}, {"words": "a.txt"}, {"words": "b.txt"}]
    defined = {
        f"own-{n}": {"model": "own", "streams": ["motion"], "architecture": change}
        for n, change in enumerate(changes)
    }
    filled.configure({"families": {"own": "own.py"}, "experiment_definitions": defined})
    filled.configure({"experiments": list(defined)})
    runs = [each for each in stored(filled).stored if each.rule == "train_xe"]
    assert len(runs) == 4
    check_as_planned(runs[2].arguments["planned"], Digests())
    Path("own.py").write_text("edited while the job waited")
    with pytest.raises(PosvcError, match=r"own\.py has changed since this run was planned"):
        check_as_planned(runs[2].arguments["planned"], Digests())


def test_a_model_that_only_looks_its_clips_up_records_them_too(filled):
    filled.configure({"experiments": "retrieval"})
    folder = Views(stored(filled), None).publish(experiment="retrieval", seed=0)
    assert len(folder.arguments["clips"]) == 6


def test_a_damaged_record_of_versions_is_begun_again(tmp_path):
    (record := tmp_path / "versions.json").write_text("{")
    record_versions(record, {"train": "1"})
    assert recorded_versions(record) == {"train": "1"}


def test_a_video_that_cannot_be_read_just_now_stops_the_plan(filled, monkeypatch):
    def fail(path):
        if path.suffix == ".mp4":
            raise OSError(5, "Input/output error")
        return hash_file(path)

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
