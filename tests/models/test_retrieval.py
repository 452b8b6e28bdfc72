import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from pycocoevalcap.cider.cider import Cider
from safetensors.torch import save_file

from posvc.errors import PosvcError
from posvc.inference.captioner import Captioner
from posvc.inference.captions import caption_split, caption_videos
from posvc.models.batch import Videos
from posvc.models.folder.trained import load_model, read_weights
from posvc.models.interface import TrainingClips
from posvc.models.retrieval import RetrievalSettings
from posvc.settings.load import load_config, load_studies
from posvc.settings.search import SearchSettings
from posvc.text.tagged import TaggedCaption
from posvc.text.vocabulary import Vocabulary
from tests.inference.folders import TINY_WIDTH, make_folder
from tests.training.toy import build_model, make_toy, tag

SETTINGS = RetrievalSettings("retrieval", neighbours=2, temperature=1e6)
BEAM = SearchSettings(3, 8)
CLIPS = {
    (1.0, 0.0): ["a man rides a brown horse", "someone is outside", "a man rides a horse"],
    (0.9, 0.1): ["a woman rides a horse", "a brown horse runs", "clouds"],
    (0.0, 1.0): ["a man cooks rice", "", "someone is cooking"],
    (-1.0, 0.2): ["a woman sings"],
    (1.0, 0.01): [""],
}


def videos(*points):
    return Videos.of([[torch.tensor([point]).numpy()] for point in points])


def said(search, point=(1.0, 0.05), settings=SETTINGS, **asked):
    split = [[tuple(text.split()) for text in each] for each in CLIPS.values()]
    tagged = [[TaggedCaption(w, ("NOUN",) * len(w), ()) for w in each] for each in split]
    vocabulary = Vocabulary.from_captions((c for each in tagged for c in each), 1)
    model = build_model(settings, (2,), len(vocabulary))
    model.study(TrainingClips(iter([videos(*CLIPS)]), tagged, vocabulary, []))
    (found,) = caption_videos([model], vocabulary, videos(point), search, **asked)
    return [caption.text for caption in found]


def by_pycocoevalcap():
    """Both neighbours' captions, by their summed score against each neighbour."""
    references = {n: list(filter(None, each)) for n, each in enumerate(CLIPS.values()) if any(each)}

    def score(text):
        return Cider().compute_score(references, {n: [text] for n in references})[1][:2].sum()

    return sorted(references[0] + references[1], key=score, reverse=True)


@pytest.mark.parametrize("search", [SearchSettings(1, 8), BEAM, replace(BEAM, method="consensus")])
def test_every_search_finds_the_caption_that_agrees_best_with_the_neighbours(search):
    assert said(search) == by_pycocoevalcap()[:1]


def test_the_n_best_are_in_order_of_agreement():
    assert said(BEAM, n_best=3) == by_pycocoevalcap()[:3]


def test_a_word_to_include_picks_among_the_neighbours_captions():
    assert said(BEAM, include=[["woman"]]) == ["a woman rides a horse"]


def test_far_clips_count_for_little_when_there_are_fewer_than_the_neighbours():
    assert said(BEAM, (-1.0, 0.0), RetrievalSettings("retrieval", 16, 0.1)) == ["a woman sings"]


def test_a_limit_of_one_word_still_gives_a_caption():
    assert said(SearchSettings(1, 1)) == ["a"]


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    toy = make_toy(tmp_path_factory.mktemp("toy"))
    Vocabulary.from_captions([tag("a cat")], 1).save(toy.folder / "vocabulary.json")
    toy.train(toy.folder / "model", SETTINGS, "xe")
    return toy


def test_its_folder_writes_words_that_the_datasets_vocabulary_lacks(toy, tmp_path):
    output = tmp_path / "said.json"
    caption_split([toy.folder / "model"], toy.test_clips, toy.features, "test", BEAM, output)
    results = json.loads(output.read_text())
    expected = ["a {} is {}".format(*clip.split("-")) for clip in toy.test_clips]
    assert [each["caption"] for each in results] == expected


def test_a_published_folder_captions_a_video(tmp_path):
    folder = make_folder(tmp_path / "model", SETTINGS)
    with pytest.raises(PosvcError, match="damaged"):  # It has studied no clip.
        Captioner.load(folder)
    trained = load_model(folder)
    clips = iter([videos((1.0,) * TINY_WIDTH)])
    trained.model.study(TrainingClips(clips, [[tag("the small cat")]], trained.vocabulary, []))
    save_file(trained.model.state_dict(), folder / "model.safetensors")
    frames = np.zeros((4, 32, 32, 3), np.uint8)
    assert Captioner.load(folder).caption(frames, fps=2).caption == "the small cat"


def test_it_keeps_the_clips_of_the_model_that_it_starts_from(toy, tmp_path):
    toy.train(tmp_path / "heir", SETTINGS, "xe", start_from=toy.folder / "model")
    old, new = (load_model(f).model.memory for f in (toy.folder / "model", tmp_path / "heir"))
    assert new.captions == 2 * old.captions and len(old.captions) == 36


@pytest.mark.parametrize("name", ["counts", "lengths", "words"])
def test_stored_captions_that_do_not_add_up_are_refused(toy, tmp_path, name):
    folder = toy.train(tmp_path / "model", SETTINGS, "xe")
    weights = read_weights(folder)
    weights[f"memory.{name}"][0] = 1000
    save_file(weights, tmp_path / "changed")
    (tmp_path / "changed").replace(folder / "model.safetensors")
    with pytest.raises(PosvcError, match="do not fit"):
        load_model(folder)


@pytest.mark.parametrize("preset", ["paper", "light", "modern"])
def test_every_preset_has_it_and_few_clips_are_no_cause_for_a_warning(preset):
    config = {"experiments": "retrieval", "datasets": {"demo": {"preset": preset}}}
    (study,) = load_studies(load_config(config))
    assert not study.trained["retrieval"].from_nothing
