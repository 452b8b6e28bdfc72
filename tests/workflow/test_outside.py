"""Experiments that are a model folder, start from one, or are a file of predictions."""

import json
import re
import shutil
from dataclasses import asdict, replace

import pytest

from posvc.checks.cautions import few_clips_warning, one_caption_warning
from posvc.datasets.clips import Clip
from posvc.errors import PosvcError
from posvc.models.family import load_family
from posvc.models.features import feature_kind
from posvc.models.folder.finished import open_model
from posvc.settings.backbones import BackboneSettings
from posvc.settings.load import load_config, load_studies
from posvc.settings.reading import read_yaml
from tests.inference.folders import edit, make_folder, stream
from tests.models.example import example_config
from tests.training.toy import GFN, SA_LSTM
from tests.video.films import cards, encode
from tests.workflow.project import CHECKOUT, Project, own_dataset

SCORING = {"score": 1, "scoreboard": 1, "table": 1, "previews": 1, "write_report": 1}


@pytest.fixture
def folder(tmp_path):
    return str(make_folder(tmp_path / "model"))


def selecting(**definitions):
    return {"experiments": list(definitions), "experiment_definitions": definitions}


def study(config):
    (only,) = load_studies(load_config(own_dataset(seeds=3) | config), open_model)
    return only


def test_the_folder_decides_the_family_its_sizes_and_its_features(folder):
    tuned = {"start_from": folder, "architecture": {"dropout": 0.4}, "scst": True}
    found = study(selecting(same={"model_folder": folder}, tuned=tuned))
    same, tuned = found.models.values()
    assert (same.model, tuned.model) == (SA_LSTM, replace(SA_LSTM, dropout=0.4))
    assert [(recipe.backbone.model, recipe.steps) for recipe in found.recipes] == [
        ("test_resnet", 2)
    ]
    assert (same.stages, [stage.name for stage in tuned.stages]) == ((), ["xe", "scst"])
    assert (same.search.beam, tuned.search.beam) == (2, 5)
    assert (found.seeds("same"), found.seeds("tuned")) == (range(1), range(3))


def test_the_fine_tuning_benchmark_compares_three_models_on_the_same_clips(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_folder(tmp_path / "results/msrvtt-900/models/gfn/seed-0", GFN, (stream(), stream()))
    found = study(read_yaml(CHECKOUT / "benchmarks" / "msvd-90-fine-tuning.yaml"))
    kinds = [(each.from_nothing, each.is_finished) for each in found.models.values()]
    assert kinds == [(True, False), (False, True), (False, False)]


def test_a_folder_that_is_not_selected_need_not_exist():
    assert "gfn" in study({"experiment_definitions": {"later": {"start_from": "not/yet"}}}).models


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"start_from": "absent"}, "no folder absent. Make it first, or correct"),
        ({"start_from": "."}, "is not a model folder"),
        ({"start_from": "model", "like": "gfn"}, "of the family gfn, and model of sa-lstm"),
        ({"start_from": "pair"}, "is an ensemble"),
        ({"model_folder": "model", "scst": True}, "takes no scst"),
        ({"model_folder": "model", "start_from": "model"}, "takes no start_from"),
        ({"predictions": "absent.json"}, "no file absent.json"),
        ({"predictions": {"val": "absent.json"}}, "no file for the test split"),
    ],
)
def test_a_mistake_is_named(folder, tmp_path, monkeypatch, keys, message):
    monkeypatch.chdir(tmp_path)
    make_folder(tmp_path / "pair", members=2)
    with pytest.raises(PosvcError, match=re.escape(message)):
        study(selecting(mine=keys))


@pytest.mark.parametrize(
    ("backbone", "key"),
    [
        (BackboneSettings("custom", model="package:Net", input="stills"), "trust_code"),
        (BackboneSettings("timm", model="some_other_net"), "allow_download"),
        (BackboneSettings("transformers", model="some/net", weights="random"), "allow_download"),
    ],
)
def test_a_folders_backbone_needs_consent(tmp_path, backbone, key):
    keys = {"model_folder": str(make_folder(tmp_path / "model", streams=(stream(backbone),)))}
    with pytest.raises(PosvcError, match=f"add '{key}: true'"):
        study(selecting(theirs=keys))
    assert study(selecting(theirs=keys | {key: True})).recipes[0].backbone == backbone


def test_a_folders_family_runs_only_if_it_is_the_users_own_or_trusted(tmp_path):
    own = {"families": example_config(tmp_path)["families"]}
    file = own["families"]["mean-pool"]
    settings = load_family(file).read_settings({"type": "mean-pool", "hidden_size": 8})
    folder = make_folder(tmp_path / "model", settings, file=file)
    assert study(own | selecting(m={"model_folder": str(folder)})).models["m"].model == settings

    with (folder / "family.py").open("a") as code:
        code.write(f"\nopen({str(tmp_path / 'ran')!r}, 'w').close()\n")
    for config in (
        own | selecting(m={"model_folder": str(folder)}),
        selecting(m={"start_from": str(folder)}),
    ):
        with pytest.raises(PosvcError, match="trust_code: true"):
            study(config)
    assert not (tmp_path / "ran").exists()
    trusted = study(selecting(m={"start_from": str(folder), "trust_code": True}))
    assert trusted.models["m"].stages[0].training == trusted.settings.training["sa-lstm"].xe
    assert (tmp_path / "ran").exists()


def test_imported_features_come_from_the_backbone_of_the_same_name(tmp_path):
    theirs = stream(BackboneSettings("features", path=tmp_path / "theirs.h5"))
    config = selecting(m={"model_folder": str(make_folder(tmp_path / "model", streams=(theirs,)))})
    with pytest.raises(PosvcError, match=r"Define backbones\.net"):
        study(config)
    found = study(config | {"backbones": {"net": {"type": "features", "path": "ours.h5"}}})
    assert found.recipes[0].backbone.path.name == "ours.h5"


def test_features_are_known_by_their_weights_and_not_by_where_those_lie():
    def kind(place, checksum):
        backbone = BackboneSettings(
            "custom", f"{place}/net.py:Net", f"{place}/w.pt", input="stills"
        )
        return feature_kind(stream(backbone, weights=f"{backbone.model} (sha256:{checksum})"))

    assert kind("here", "aa") == kind("/there", "aa") != kind("/there", "bb")


def test_a_pretrained_model_is_not_warned_of_and_keeps_its_frames(folder, tmp_path):
    pretrained = study({"experiments": "vlm"})
    assert few_clips_warning(pretrained, []) is None
    edit(tmp_path / "model" / "recipe.json", ["settings"], asdict(pretrained.models["vlm"].model))
    assert study(selecting(m={"like": "vlm", "start_from": folder})).models["m"].family == "vlm"
    with pytest.raises(PosvcError, match="frames of a clip"):
        study(selecting(m={"start_from": folder, "architecture": {"frames": 63}}))


def test_few_clips_warn_only_of_training_from_nothing(folder):
    def warning(count, config):
        return few_clips_warning(study(config), [Clip("c", "c", "train", ())] * count)

    assert re.search(r"199 training clips, and gfn and asgn would.*start_from", warning(199, {}))
    assert warning(200, {}) is None
    assert warning(20, selecting(tuned={"start_from": folder})) is None


@pytest.mark.parametrize(
    ("val", "test", "warns"), [("aa", "ab", True), ("aa", "abc", False), ("a", "a", False)]
)
def test_nearly_one_caption_is_counted_over_all_splits(tmp_path, val, test, warns):
    files = [tmp_path / "val.json", tmp_path / "test.json"]
    for file, captions in zip(files, (val, test), strict=True):
        file.write_text(json.dumps([{"caption": caption} for caption in captions]))
    warning = one_caption_warning("mine", "gfn", files)
    assert "gfn says 'a' for 3 of 4 clips" in warning if warns else warning is None


@pytest.mark.slow
def test_content_reruns_them_and_a_move_does_not(project, folder, tmp_path):
    def point_at(model, file):
        theirs, same, tuned = {"predictions": file}, {"model_folder": model}, {"start_from": model}
        project.configure(selecting(theirs=theirs, same=same, tuned=tuned))

    (project.folder / "a.txt").write_text("a dog")
    point_at(folder, "a.txt")
    project.pretend()
    shutil.move(folder, tmp_path / "moved")
    (project.folder / "b.txt").write_text("a dog")
    point_at(str(tmp_path / "moved"), "b.txt")
    assert project.pending() == {}

    (project.folder / "b.txt").write_text("a cat")
    assert project.pending() == {"import_predictions": 1, **SCORING}
    edit(tmp_path / "moved" / "vocabulary.json", ["words", 5], "kitten")
    models = {"train_xe": 1, "publish": 2, "caption": 2, "trace": 1}
    assert project.pending() == {"import_predictions": 1, **models, **SCORING, "score": 3}


@pytest.mark.slow
def test_a_file_that_the_run_would_overwrite_is_kept(project):
    file = "results/mine/captions/gfn/seed-0/test.json"
    before = (project.folder / file).read_text()
    project.configure(selecting(gfn={"predictions": file, "model": None, "streams": None}))
    assert "Give the experiment another name" in project.failure("--dry-run")
    del project.config["experiment_definitions"]
    project.configure(selecting(gfn={"search": {"beam": 1}}, theirs={"predictions": file}))
    assert "which this run would write again" in project.failure()
    assert (project.folder / file).read_text() == before


@pytest.mark.slow
def test_a_finished_model_captions_a_dataset_with_only_a_test_split(folder, tmp_path):
    config = own_dataset(shards=1, keep="features") | selecting(theirs={"model_folder": folder})
    project = Project(tmp_path / "work", config)
    (project.folder / "clips").mkdir()
    for name in "abc":
        encode(project.folder / "clips" / f"{name}.mp4", cards(4))
    (project.folder / "captions.csv").write_text(
        "video,caption,split\na,x,test\nb,y,test\nc,z,test"
    )
    planned = project.pending()
    assert (planned["caption"], "tag" in planned) == (1, False)
    printed = project.run("results/mine/captions/theirs/seed-0/test.json")
    assert list(project.captions("mine", "theirs")) == ["a", "b", "c"]
    assert re.search(r"posvc: warning: theirs says .* for 3 of 3 clips of mine", printed)
