import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
import timm
from markdown_it import MarkdownIt
from safetensors.torch import save_file

from posvc import Captioner, PosvcError
from posvc.backbones.load import load_backbone
from posvc.downloads.checksums import file_checksum
from posvc.downloads.links import Download
from posvc.inference.export import export
from posvc.metrics.scores import Scores, write_scores
from posvc.models.folder.manifest import publish
from posvc.report.model_card import write_card
from posvc.settings.backbones import BackboneSettings
from posvc.settings.search import SearchSettings
from tests.inference.folders import TINY, edit, make_folder, no_downloads, stream
from tests.video.films import cards

FRAMES = np.stack(cards(4))
URL = "https://weights.invalid/net.safetensors"


@pytest.fixture(autouse=True)
def caches(tmp_path, monkeypatch):
    monkeypatch.setenv("POSVC_HOME", str(tmp_path / "caches/home"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "caches/hub"))
    with no_downloads():
        yield tmp_path / "caches"


def from_an_address(caches):
    Download(URL).path.parent.mkdir(parents=True)
    save_file(timm.create_model(TINY.model).state_dict(), Download(URL).path)
    return replace(TINY, weights=URL)


def from_the_hub(caches):
    """In the hub's own layout, where a snapshot holds only links."""
    home = caches / "hub/models--timm--test_resnet.r160_in1k"
    for name in "refs", "blobs", "snapshots/abc":
        (home / name).mkdir(parents=True)
    (home / "refs/main").write_text("abc")
    save_file(timm.create_model(TINY.model).state_dict(), home / "new")
    blob = (home / "new").rename(home / "blobs" / file_checksum(home / "new").partition(":")[2])
    (home / "snapshots/abc/model.safetensors").symlink_to(f"../../blobs/{blob.name}")
    return BackboneSettings("timm", model="test_resnet.r160_in1k")


@pytest.mark.parametrize(("source", "members"), [(from_an_address, 1), (from_the_hub, 2)])
def test_an_export_captions_alike_with_nothing_else_left(tmp_path, caches, source, members):
    backbone = source(caches)
    streams = (stream(backbone, weights=load_backbone(backbone, "float32").weights_name),)
    model = make_folder(tmp_path / "model", streams=streams, members=members)
    expected = Captioner.load(model).caption(FRAMES)
    export(model, tmp_path / "first", False, False, write_card)
    shutil.rmtree(caches)
    shutil.rmtree(model)
    export(tmp_path / "first", tmp_path / "second", False, False, write_card)
    shutil.rmtree(tmp_path / "first")

    found = Captioner.load(tmp_path / "second").caption(FRAMES)
    assert (found.caption, found.score) == (expected.caption, expected.score)
    assert not caches.exists()
    (tmp_path / "second/backbones/net/other.pt").touch()
    with pytest.raises(PosvcError, match="holds both"):
        Captioner.load(tmp_path / "second")


def test_every_plain_file_of_a_run_is_published_and_exported(tmp_path):
    make_folder(tmp_path / "first")
    run, model = tmp_path / "first-run", tmp_path / "model"
    (run / "more.json").write_text("kept")
    (run / ".half-written.tmp").touch()
    (run / "tensorboard").mkdir()
    publish([run] * 2, SearchSettings(2, 4), {}, model)
    export(model, tmp_path / "out", False, False, write_card)
    names = sorted(file.name for file in (tmp_path / "out/member-1").iterdir())
    assert names == ["model.safetensors", "more.json", "recipe.json", "vocabulary.json"]


def test_nothing_is_overwritten_and_a_failure_leaves_nothing(tmp_path):
    model = make_folder(tmp_path / "model")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(PosvcError, match="already exists"):
        export(model, model, False, False, write_card)
    edit(model / "recipe.json", ["provenance"], {"data": "set"})
    with pytest.raises(PosvcError, match="no 'dataset'"):
        export(model, tmp_path / "out", False, False, write_card)
    assert sorted(tmp_path.rglob("*")) == before


def test_the_card_gives_the_data_and_only_current_scores(tmp_path):
    results = tmp_path / "results/pets"
    model = make_folder(results / "models/mine/seed-0")
    origin = {"dataset": "<b>pets</b>", "start_from": {"dataset": "zoo"}}
    edit(model / "recipe.json", ["provenance"], origin)
    stage = {"stage": "xe", "clips": {"train": 71, "val": 13}, "best_step": 40}
    history = {"format": "posvc-history", "version": 1, "stages": [stage]}
    (model / "history.json").write_text(json.dumps(history))
    for split, cider in ("val", 0.987), ("test", 0.321):
        counts = np.ones((20, 10)), np.ones((20, 23))
        scores = Scores(tuple("abcdefghijklmnopqrst"), *counts, np.ones(20), np.full(20, cider))
        write_scores(results / f"captions/mine/seed-0/{split}.scores.json", scores)
    os.utime(results / "captions/mine/seed-0/val.scores.json", (0, 0))  # of an earlier model

    export(model, tmp_path / "out", False, False, write_card)
    card = MarkdownIt().enable("table").render((tmp_path / "out/README.md").read_text())
    assert "the dataset &lt;b&gt;pets&lt;/b&gt;, from a model of the dataset zoo" in card
    for expected in "<td>71</td>", "<td>32.1 (32.1 to 32.1)</td>", "only the 7 words", "random":
        assert expected in card
    assert "98.7" not in card
