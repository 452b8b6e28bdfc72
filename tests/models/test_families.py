"""Families in config, and a user's own."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from posvc.errors import PosvcError
from posvc.inference.captions import caption_split
from posvc.models.family import load_family
from posvc.models.folder.manifest import publish
from posvc.models.folder.trained import load_model
from posvc.settings.load import load_config, load_studies
from posvc.settings.parse import overlay
from posvc.settings.search import SearchSettings
from tests.models.example import example_config
from tests.training.toy import make_toy

SEARCH = SearchSettings(beam=2, max_words=30)


def experiments(*layers):
    (study,) = load_studies(load_config(overlay(*layers, {"experiments": "*"})))
    return study.experiments


@pytest.fixture
def config(tmp_path):
    return example_config(tmp_path)


def test_a_familys_settings_lie_over_those_of_the_family_that_it_trains_like(config):
    own = {"mean-pool": {"hidden_size": 96}, "training": {"mean-pool": {"xe": {"max_epochs": 6}}}}
    found = experiments(config, {"datasets": {"demo": own}})
    xe, scst = found["mean-pool-rl"].stages
    assert (xe.model.hidden_size, xe.model.dropout, xe.training.max_epochs) == (96, 0.3, 6)
    assert scst.training == found["sa-lstm-rl"].stages[1].training
    assert found["mean-pool"].family_file == Path(config["families"]["mean-pool"])
    assert found["sa-lstm"].family_file is None


def test_a_preset_from_before_a_family_existed_still_serves():
    light = load_config({}).presets["light"]
    old = {key: value for key, value in light.items() if key != "sa-lstm"}
    old["training"] = {name: light["training"][name] for name in ("gfn", "asgn")}
    found = experiments({"presets": {"old": old}, "datasets": {"demo": {"preset": "old"}}})
    assert found["gfn"] == experiments()["gfn"]
    with_the_demos_epochs = replace(found["gfn"].stages[1].training, max_epochs=12)
    assert found["sa-lstm"].stages[0].training == with_the_demos_epochs


def test_a_built_in_family_with_its_own_training_keys_ignores_anothers():
    faster = {"datasets": {"demo": {"training": {"gfn": {"xe": {"clip_gradient": 5}}}}}}
    assert experiments(faster)["sa-lstm"] == experiments()["sa-lstm"]


def demo(**keys):
    return {"datasets": {"demo": keys}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (demo(**{"mean-pool": {"hiden_size": 1}}), "mean-pool.hiden_size'. Did you mean 'hidden_"),
        (demo(**{"mean-pool": {"dropout": "much"}}), "datasets.demo.mean-pool.dropout: "),
        (demo(**{"mean-pool": 3}), "datasets.demo.mean-pool"),
        (demo(meanpool={}), "Did you mean 'mean-pool'?"),
        (demo(models={}), "Unknown key 'datasets.demo.models'"),
        (demo(training={"gnf": {}}), "training.gnf'. Did you mean 'gfn'?"),
        (demo(training={"gfn": {"pos": None}}), "Add the key 'training.gfn.pos'"),
        ({"families": {"gfn": "gfn.py"}}, "already uses the name 'gfn'"),
        ({"families": {"search": "search.py"}}, "already uses the name 'search'"),
        ({"families": {"lost": "lost.py"}}, "Cannot read the family lost.py"),
        ({"experiment_definitions": {"gfn": {"model": "gnf"}}}, "Unknown model family 'gnf'"),
        (
            {
                "tables": "t",
                "table_definitions": {
                    "t": {"title": "T", "kind": "tags", "rows": {"sa-lstm": {"label": "S"}}}
                },
            },
            "Remove the row 'sa-lstm'",
        ),
    ],
)
def test_a_mistake_in_config_is_named(config, change, message):
    with pytest.raises(PosvcError, match=re.escape(message)):
        experiments(config, change)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("FAMILY =", "OTHER =", "must set FAMILY"),
        ("import dataclass", "import dataclas", "mean_pool.py, line 1 fails with ImportError"),
        ("def build(", "def build", "SyntaxError"),
        ('reads="sequence"', 'reads="frames"', "reads must be"),
        ("(ModelSettings)", "", "must extend ModelSettings"),
        ('"sa-lstm"', '"sa_lstm"', "Did you mean 'sa-lstm'?"),
        ('trains_like="sa-lstm",', "", "training.mean-pool.xe' is missing"),
    ],
)
def test_a_mistake_in_the_file_is_named(config, old, new, message):
    file = Path(config["families"]["mean-pool"])
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(PosvcError, match=re.escape(message)):
        experiments(config)


def test_the_folder_brings_the_family_and_runs_it_only_on_trust(config, tmp_path):
    file, ran = Path(config["families"]["mean-pool"]), tmp_path / "ran"
    settings = load_family(str(file)).read_settings({"type": "mean-pool", "hidden_size": 4})
    run = make_toy(tmp_path / "toy").train(tmp_path / "xe", settings, "xe", code=str(file))
    publish([run], SEARCH, {}, tmp_path / "m")
    file.unlink()
    shutil.rmtree(run)
    with (tmp_path / "m" / "family.py").open("a") as bundled:
        bundled.write(f"open({str(ran)!r}, 'w').close()")

    with pytest.raises(PosvcError, match="--trust-code"):
        load_model(tmp_path / "m")
    assert not ran.exists()
    assert load_model(tmp_path / "m", trust_code=True).family.title == "Mean-pool LSTM"
    assert ran.exists()


IN_LETTERS = """
from dataclasses import replace
from posvc.text.vocabulary import Vocabulary

class Letters(Vocabulary):
    def encode(self, words):
        return super().encode(" ".join(words))

    def decode(self, ids):
        return "".join(super().decode(ids)).split()

def letters(settings, vocabulary):
    alphabet = sorted(set(" ".join(vocabulary.words[4:])))
    return Letters((*vocabulary.words[:4], *alphabet), {}, {})

FAMILY = replace(FAMILY, tokenizer=letters)
"""


def test_a_family_may_split_text_its_own_way(config, tmp_path):
    file, toy = Path(config["families"]["mean-pool"]), make_toy(tmp_path / "toy")
    file.write_text(file.read_text() + IN_LETTERS)
    settings = load_family(str(file)).read_settings({"type": "mean-pool", "hidden_size": 32})
    run = toy.train(tmp_path / "xe", settings, "xe", code=str(file), max_epochs=8)
    caption_split([run], toy.test_clips, toy.features, "test", SEARCH, tmp_path / "said.json")
    assert "c" in load_model(run, trust_code=True).vocabulary.words
    for result in json.loads((tmp_path / "said.json").read_text()):
        assert result["image_id"].split("-")[0] in result["caption"].split()
