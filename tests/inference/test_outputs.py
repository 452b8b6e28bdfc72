"""Captions, traces and tag accuracy of the toy models."""

import json
import math

import numpy as np
import pytest

from posvc.errors import PosvcError
from posvc.inference.captions import caption_split
from posvc.inference.stored import read_tag_accuracy, read_traces
from posvc.inference.tag_accuracy import measure_tags, tag_scores
from posvc.inference.traces import trace_clips
from posvc.models import features
from posvc.settings.corpus import TaggerSettings
from posvc.settings.search import SearchSettings
from tests.training.toy import MODELS, stages_of

SEARCH = SearchSettings(beam=3, max_words=8)


@pytest.fixture
def caption(toy, trained, tmp_path):
    def run(*names):
        output, folders = tmp_path / "test.json", [trained[name] for name in names]
        caption_split(folders, toy.test_clips, toy.features, "test", SEARCH, output)
        return {result.pop("image_id"): result for result in json.loads(output.read_text())}

    return run


@pytest.fixture
def measure(toy, trained, tmp_path):
    def run(name):
        measure_tags(trained[name], toy.corpus, toy.tagged, toy.features, "val", tmp_path / name)
        return read_tag_accuracy(tmp_path / name)

    return run


@pytest.mark.parametrize("name", MODELS)
def test_test_clips_with_features_get_their_own_noun_and_verb(caption, name, monkeypatch):
    results = caption(name)
    assert len(results) == 8
    for clip, result in results.items():
        assert set(clip.split("-")[:2]) <= set(result["caption"].split())
    monkeypatch.setattr(features, "CLIPS_PER_BATCH", 3)
    assert caption(name) == results


def test_asgn_gives_a_tag_for_each_word_unless_it_has_no_guider(caption):
    assert caption("asgn")["cat-eating-5"] == {
        "caption": "a cat is eating",
        "pos": "DET NOUN AUX VERB",
    }
    assert {result["pos"] for result in caption("plain").values()} == {""}


def test_every_member_of_an_ensemble_has_a_say(caption):
    assert caption("asgn", "asgn") == caption("asgn")
    assert caption("plain", "asgn") != caption("plain")


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("gfn", [None, None, None, (4, 3)]),
        ("asgn", [(4, 17), (4, 17), (4,), (4, 4)]),
    ],
)
def test_traces_have_a_row_for_each_word_of_the_caption(
    toy, trained, caption, tmp_path, name, shapes
):
    clips = ["cat-eating-5", "fox-sleeping-5"]  # The second has no features.
    trace_clips(trained[name], toy.features, clips, SEARCH, tmp_path / "traces.json")
    (trace,) = read_traces(tmp_path / "traces.json").values()
    assert " ".join(trace["words"]) == caption(name)[clips[0]]["caption"]
    signals = ("tag_probabilities", "module_activations", "sentinel_gate", "attention")
    assert [trace.get(signal) and np.shape(trace[signal]) for signal in signals] == shapes
    np.testing.assert_allclose(np.sum(trace["attention"], 1), 1, atol=1e-4)
    if name == "asgn":
        likeliest = np.argmax(trace["tag_probabilities"], 1)
        assert [trace["tag_names"][tag] for tag in likeliest] == trace["tags"]


def test_tag_accuracy_survives_the_second_stage(measure):
    before, after = measure("asgn-pos"), measure("asgn")
    assert (before.pop("stage"), after.pop("stage")) == ("pos", "xe")
    assert after.pop("own_words") and before == after
    # Of each clip's 24 tags, two cannot be known: no article, and an adjective.
    assert 0.8 < after["accuracy"] <= 22 / 24


def test_tags_are_also_predicted_from_the_models_own_words(measure):
    # It writes "a cat is eating": all 5 tags of three references, the first of "a small cat is
    # eating", and none of "cat eating".
    expected = {"accuracy": 16 / 24, "Bleu_2": 1, "Bleu_3": 1, "Bleu_4": 1}
    assert measure("asgn")["own_words"] == pytest.approx(expected)


@pytest.mark.parametrize(("name", "real"), [("asgn", "DET NOUN AUX VERB"), ("gfn", "")])
def test_pictures_over_tags_get_the_captions_real_tags(toy, trained, tmp_path, name, real):
    output, tagger = tmp_path / "traces.json", TaggerSettings("textblob")
    trace_clips(trained[name], toy.features, ["cat-eating-5"], SEARCH, output, tagger)
    (trace,) = read_traces(output).values()
    assert trace.get("real_tags", []) == real.split()


def test_a_run_records_its_familys_diagnostics(trained, measure):
    pos, xe = (stage["diagnostics"] for stage in stages_of(trained["asgn"]))
    found = {each["title"]: each["value"] for each in xe}
    assert found["Guider's accuracy, the clip's video"] == measure("asgn")["accuracy"]
    assert found["Attention by content"] > 0, "each clip was swapped for itself"
    assert "Gap of the gate" in found
    assert pos == stages_of(trained["gfn"])[-1]["diagnostics"] == []


def test_a_model_with_no_guider_has_no_tag_accuracy(measure):
    with pytest.raises(PosvcError, match="predicts no tags"):
        measure("plain")


def test_tag_scores_of_a_worked_example():
    pairs = [([1, 2, 3, 4, 5], [[1, 2, 3, 4, 6]]), ([2, 1, 3], [[1, 2, 3]])]
    precisions = [7 / 8, 3 / 6, 2 / 4, 1 / 2]
    bleu = {f"Bleu_{n}": math.prod(precisions[:n]) ** (1 / n) for n in (2, 3, 4)}
    assert tag_scores(pairs) == pytest.approx({"accuracy": 5 / 8, **bleu})
