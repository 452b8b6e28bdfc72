"""A vlm trained on the toy dataset, and all that is then done with its folder."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from posvc.cli import app
from posvc.errors import PosvcError
from posvc.inference.captioner import Captioner
from posvc.inference.captions import caption_split, caption_videos
from posvc.inference.control import Trial
from posvc.inference.edits import EDITS
from posvc.inference.export import export
from posvc.inference.request import parse_request
from posvc.models.folder.manifest import publish
from posvc.models.folder.trained import load_model, read_weights
from posvc.report.model_card import write_card
from posvc.settings.corpus import TaggerSettings
from posvc.settings.families import BUILT_IN
from posvc.settings.load import load_config, load_studies
from posvc.settings.search import SearchSettings
from posvc.settings.training import ScheduledSampling
from posvc.text.taggers import load_tagger
from posvc.training.checkpoint import Checkpoint
from posvc.training.examples import Example, Examples
from posvc.training.loop import Trainer
from posvc.training.run import train
from posvc.training.schedule import drawn_share
from tests.training.toy import TRAINING, Killed, kill_at, scores_of, stages_of, tag
from tests.vlm.tiny import SETTINGS, build, make_vlm_toy

SEARCH = SearchSettings(beam=3, max_words=20)
FRAMES = np.random.default_rng(0).integers(0, 256, (6, 40, 56, 3), np.uint8)


@pytest.fixture(scope="module")
def toy(backbone, tmp_path_factory):
    return make_vlm_toy(tmp_path_factory.mktemp("toy"), backbone)


def run(toy, output, settings=SETTINGS, stage="xe", start=None, start_from=None, **changes):
    files = toy.corpus, toy.tagged, toy.folder / "vocabulary.json", toy.features
    how = stage, BUILT_IN["vlm"], settings, replace(TRAINING, **changes), 0, SEARCH.max_words
    train(*how, *files, start, output, output, "key", {"dataset": "toy"}, start_from=start_from)
    return output


@pytest.fixture(scope="module")
def trained(toy, tmp_path_factory):
    long = {"max_epochs": 16, "validate_every": 1000, "decay": "linear", "batches": "random"}
    return run(toy, tmp_path_factory.mktemp("runs") / "xe", **long)


def published(runs, backbone, folder):
    publish(runs, SEARCH, {"tower": backbone}, folder)
    return folder


def test_it_learns_to_see_and_its_folder_holds_only_what_was_trained(toy, trained, tmp_path):
    caption_split([trained], toy.test_clips, toy.features, "test", SEARCH, tmp_path / "said.json")
    results = json.loads((tmp_path / "said.json").read_text())
    assert len(results) == 9
    for result in results:
        assert set(result["image_id"].split("-")[:2]) <= set(result["caption"].split())
        assert tuple(result["pos"].split()) == tag(result["caption"]).coarse
    assert {n for n in read_weights(trained) if "lora_" not in n} == {"cues", "planner.counts"}


def test_it_follows_templates_and_prefixes(toy, trained):
    loaded = load_model(trained)
    videos = loaded.open_features(toy.features).videos(["fox-sleeping-5", "cat-eating-5"])

    def say(*pos, include=(), **asked):
        how = SEARCH, parse_request(*pos, **asked), None, include
        found = caption_videos([loaded.model], loaded.vocabulary, videos, *how)
        return [caption.text for captions in found for caption in captions]

    small = ["a small fox is sleeping", "a small cat is eating"]
    assert say("NOUN VERB") == ["fox sleeping", "cat eating"]
    assert say("ART ADJ NOUN VERB VERB") == say("ART ADJ ...") == small
    assert say("NOUN VERB", strict=True) == ["fox sleeping", "cat eating"]
    assert say("NOUN VERB", include=[["sleeping"]]) == ["fox sleeping", "cat sleeping"]
    assert len({tag(text).coarse for text in say(diverse=2)[2:]}) == 2


def test_even_untaught_it_follows_a_template_or_refuses_it(toy, trained, backbone):
    loaded = load_model(trained)
    videos = loaded.open_features(toy.features).videos(["fox-sleeping-5", "cat-eating-5"])
    stirred, _ = build(backbone)

    def say(pos):
        found = caption_videos([stirred], loaded.vocabulary, videos, SEARCH, parse_request(pos))
        return [(tag(caption.text).coarse, caption.pos) for (caption,) in found]

    assert say("VERB NOUN ART NOUN") == [(("VERB", "NOUN", "ART", "NOUN"),) * 2] * 2
    with pytest.raises(PosvcError, match="knows no word with the tag CONJ"):
        say("NOUN CONJ NOUN")


def test_a_control_table_leaves_out_what_it_refuses(toy, trained):
    loaded, judge = load_model(trained), load_tagger(TaggerSettings("textblob"))
    references = {"cat-eating-5": [("a", "cat"), ("the", "cat")]}
    trial = Trial(loaded, loaded.open_features(toy.features), SEARCH, judge, references)
    asked = {row.request for row in trial.results("test").rows}
    assert "a held-out reference's template" in asked
    assert not asked.issuperset(EDITS)


def test_zero_shot_trains_and_stores_nothing(toy, tmp_path):
    folder = run(toy, tmp_path / "run", replace(SETTINGS, tuning="none"))
    assert not read_weights(folder)
    assert [point["step"] for point in stages_of(folder)[0]["points"]] == [0]
    assert not load_model(folder).model.takes_syntax


@pytest.mark.parametrize("tuning", ["lora", "whole"])
def test_a_killed_run_resumes_to_the_same_weights(toy, tuning, tmp_path, monkeypatch):
    def go(name):
        options = {"scheduled_sampling": ScheduledSampling(0, 1, 0.3, 1.0), "epoch_share": 0.4}
        settings = replace(SETTINGS, tuning=tuning)
        return run(toy, tmp_path / name, settings, batch_size=36, validate_every=9, **options)

    unbroken = read_weights(go("unbroken"))
    assert ("language.head" in unbroken) == (tuning == "whole")
    monkeypatch.setattr(Checkpoint, "due", True)
    with pytest.raises(Killed), kill_at(Trainer, "step", call=4):
        go("killed")
    with kill_at(Trainer, "step", call=4):  # A run from the start would get this far.
        torch.testing.assert_close(read_weights(go("killed")), unbroken, atol=0, rtol=0)


def test_an_epoch_can_take_a_share_of_each_clip_s_captions():
    examples = Examples({n: [Example([i], []) for i in range(n)] for n in (1, 20)})
    first, second = (drawn_share(examples, 0.25, (0, epoch)).by_clip for epoch in (0, 1))
    assert [len({each.words[0] for each in first[n]}) for n in (1, 20)] == [1, 5]
    assert first != second


def test_scst_and_start_from_go_on_from_its_weights(toy, trained, backbone, tmp_path):
    brief = {"max_epochs": 1, "learning_rate": 1e-6, "epoch_share": 0.2}
    model = published([trained], backbone, tmp_path / "model")
    heir = run(toy, tmp_path / "heir", start_from=model, **brief)
    scst = run(toy, tmp_path / "scst", stage="scst", start=trained, **brief)
    assert scores_of(heir)[0] == scores_of(scst)[0] == scores_of(trained)[-1] > 100
    with pytest.raises(PosvcError, match="do not fit this experiment"):
        run(toy, tmp_path / "other", replace(SETTINGS, rank=2), start_from=model)


def test_an_exported_ensemble_captions_without_the_checkpoint(toy, trained, backbone, tmp_path):
    export(
        published([trained] * 2, backbone, tmp_path / "model"),
        tmp_path / "out",
        False,
        False,
        write_card,
    )
    shutil.rmtree(tmp_path / "model")
    moved = backbone.weights_path.rename(tmp_path / "moved")
    try:
        captioner = Captioner.load(tmp_path / "out")
    finally:
        moved.rename(backbone.weights_path)
    best = captioner.captions(FRAMES, n_best=3, fps=2)
    assert len({each.caption for each in best}) == 3
    assert best[0].score > best[1].score > best[2].score
    assert "zebra's" in captioner.caption(FRAMES, include="zebra's", fps=2).caption.split()


def test_weights_that_lack_a_trained_part_are_refused(trained, tmp_path):
    from safetensors.torch import save_file

    folder = shutil.copytree(trained, tmp_path / "copy")
    save_file(dict(list(read_weights(trained).items())[1:]), folder / "model.safetensors")
    with pytest.raises(PosvcError, match="do not fit"):
        load_model(folder)


def test_a_pretrained_model_is_not_warned_of_few_clips():
    (study,) = load_studies(load_config({"experiments": "vlm,gfn"}))
    assert [name for name, each in study.trained.items() if each.from_nothing] == ["gfn"]
    assert study.trained["vlm"].features[0].steps == study.settings.models["vlm"].frames


def test_with_no_model_the_command_says_what_it_uses_and_downloads(backbone, tmp_path, monkeypatch):
    from PIL import Image

    for index, frame in enumerate(FRAMES):
        Image.fromarray(frame).save(tmp_path / f"{index}.png")
    config = load_config({"backbones": {"smolvlm2": {"weights": backbone.weights}}})
    for module in "posvc.settings.load", "posvc.inference.default_model":
        monkeypatch.setattr(f"{module}.load_config", lambda user: config)
    for missing in False, True:
        monkeypatch.setattr("posvc.backbones.weights.needs_download", lambda _, m=missing: m)
        result = CliRunner().invoke(app, ["caption", str(tmp_path), "--json"])
        assert json.loads(result.stdout)["video"] == str(tmp_path)
        assert "this is HuggingFaceTB/SmolVLM2-256M-Video-Instruct" in result.stderr
        assert ("Downloading its 1 GB" in result.stderr) == missing
    result = CliRunner().invoke(app, ["caption", str(tmp_path), "--pos", "NOUN"])
    assert "cannot be asked for a syntax" in str(result.exception)


@pytest.mark.slow
def test_the_published_checkpoint_tells_what_it_sees():
    frames = np.full((1, 256, 256, 3), 255, np.uint8)
    rows, columns = np.ogrid[:256, :256]
    frames[:, np.hypot(rows - 128, columns - 128) < 80] = 255, 0, 0
    try:
        captioner = Captioner.load()
    except PosvcError as error:
        if "Cannot download" not in str(error):
            raise
        pytest.skip("the hub cannot be reached")
    assert {"red", "circle"} <= set(captioner.caption(frames, fps=1, beam=1).caption.split())
