"""Training that goes on from a finished model, on captions with words that it never saw."""

import json
import shutil
from dataclasses import replace
from functools import partial

import pytest
import torch

from posvc.errors import PosvcError
from posvc.inference.captions import caption_split
from posvc.models.batch import Captions
from posvc.models.features import FeatureStreams
from posvc.models.folder.trained import load_model, read_weights
from posvc.settings.search import SearchSettings
from posvc.text.vocabulary import Vocabulary
from posvc.training.start import continued_model, vocabularies
from tests.inference.folders import make_folder, stream
from tests.training.toy import ASGN, GFN, SA_LSTM, Toy, build_model, family_of, stages_of, tag

WIDTHS = (6, 9)
TIED = replace(GFN, tied_embeddings=True, embedding_size=24)


@pytest.fixture(scope="module")
def kittens(toy, tmp_path_factory):
    """The same clips, whose captions say "kitten" for "cat"."""
    other = Toy(shutil.copytree(toy.folder, tmp_path_factory.mktemp("kittens") / "toy"))
    for file in other.tagged, other.folder / "vocabulary.json":
        file.write_text(file.read_text().replace('"cat"', '"kitten"').replace(" cat ", " kitten "))
    return other


def untrained(folder, settings):
    return make_folder(folder, settings, tuple(stream(width=width) for width in WIDTHS))


def test_new_words_follow_the_old_and_counts_add_up(tmp_path):
    counted = Vocabulary.from_captions(map(tag, ["a fox is running", "a fox is eating"]), 1)
    old, new = vocabularies(untrained(tmp_path / "m", SA_LSTM), counted)
    assert new.words == (*old.words, "fox", "eating")
    assert (new.tag_counts["a"], new.tag_counts["dog"]) == ({"ART": 3}, {"NOUN": 1})
    assert list(new.templates.values()) == [3, 1]


@pytest.mark.parametrize("settings", [GFN, TIED, ASGN, SA_LSTM], ids=["gfn", "tied", "asgn", "sa"])
def test_old_words_keep_their_logits_wherever_a_tokenizer_puts_them(toy, tmp_path, settings):
    finished = load_model(untrained(tmp_path / "m", settings))
    old = finished.vocabulary
    new = replace(old, words=(*old.words[:4], "zebra", *reversed(old.words[4:]), "yak"))
    build = partial(build_model, settings, WIDTHS)
    continued = continued_model(finished.folder, build, "xe", old.words, new.words).eval()

    videos = FeatureStreams(toy.features, family_of(settings).reads).videos(toy.test_clips[:1])
    before, after = (
        model.word_logits(videos, Captions.of([0], [words.encode(["a", "cat", "is"])]))
        for model, words in ((finished.model, old), (continued, new))
    )
    torch.testing.assert_close(after[:, new.encode(old.words)], before)
    torch.testing.assert_close(after[:, -1], before.mean(1))


def test_weights_of_other_shapes_are_refused(tmp_path):
    build = partial(build_model, replace(SA_LSTM, hidden_size=25), WIDTHS)
    folder = untrained(tmp_path / "m", SA_LSTM)
    words = Vocabulary.load(folder / "vocabulary.json").words
    with pytest.raises(PosvcError, match="'architecture' may change only"):
        continued_model(folder, build, "xe", words, words)


@pytest.mark.parametrize("settings", [GFN, ASGN], ids=["gfn", "asgn"])
def test_each_stage_goes_on_from_the_finished_weights(kittens, tmp_path, settings):
    source = untrained(tmp_path / "m", settings)
    train = partial(kittens.train, start_from=source, seed=5, max_epochs=1, batch_size=200)
    pos = train(tmp_path / "pos", settings, "pos", learning_rate=1e-3)
    xe = train(tmp_path / "xe", settings, "xe", pos, learning_rate=1e-9)
    scst = train(tmp_path / "scst", settings, "scst", xe, learning_rate=1e-9)

    trained, tuned = load_model(scst), read_weights(pos)
    assert trained.recipe.provenance == {"made by": "a test", "start_from": None}
    assert [stage["stage"] for stage in stages_of(scst)] == ["pos", "xe", "scst"]
    moved = []
    for name, old in load_model(source).model.named_parameters():
        new = trained.model.get_parameter(name)
        change = (new[tuple(map(slice, old.shape))] - old).abs().max()
        if name.partition(".")[0] in trained.model.pos_modules():
            assert torch.equal(new, tuned[name])
            moved.append(change)
        else:
            assert change < 1e-6, name
    assert 0 < max(moved) < 0.005


def test_a_model_learns_to_say_a_new_word(toy, kittens, tmp_path):
    source = toy.train(tmp_path / "source", SA_LSTM, "xe", max_epochs=6)
    to_the_end = {"max_epochs": 5, "validate_every": 1000}  # The toy's score is soon at its top.
    tuned = kittens.train(tmp_path / "tuned", SA_LSTM, "xe", start_from=source, **to_the_end)
    said = tmp_path / "said.json"
    caption_split([tuned], toy.test_clips, toy.features, "test", SearchSettings(1, 8), said)
    for result in json.loads(said.read_text()):
        noun, verb, _ = result["image_id"].replace("cat", "kitten").split("-")
        assert {noun, verb} <= set(result["caption"].split())
