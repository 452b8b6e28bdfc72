import json
import shutil

import pytest
import torch

from posvc.errors import PosvcError
from posvc.models.folder.recipe import Stream
from posvc.models.folder.trained import load_model, load_models
from tests.training.toy import MODELS


@pytest.fixture
def copied(trained, tmp_path):
    return shutil.copytree(trained["asgn"], tmp_path / "a copy")


def edit_recipe(folder, change):
    recipe = json.loads((folder / "recipe.json").read_text())
    change(recipe)
    (folder / "recipe.json").write_text(json.dumps(recipe))


@pytest.mark.parametrize("name", MODELS)
def test_a_folder_says_how_it_was_made_and_points_nowhere(toy, trained, name):
    loaded = load_model(trained[name])
    assert loaded.settings == MODELS[name]
    assert loaded.recipe.streams[1] == Stream(9, {"name": "verb"}, {"weights": "none"})
    assert loaded.recipe.provenance == {"made by": "a test"}
    assert not any(module.training for module in loaded.model.modules())
    assert not any(bytes(toy.folder) in path.read_bytes() for path in trained[name].iterdir())


@pytest.mark.parametrize("name", ["model.safetensors", "vocabulary.json", "recipe.json"])
@pytest.mark.parametrize("fault", ["missing", "cut short"])
def test_a_missing_or_truncated_file_is_named(copied, name, fault):
    content = (copied / name).read_bytes()
    (copied / name).unlink()
    if fault == "cut short":
        (copied / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(PosvcError, match=name):
        load_model(copied)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda recipe: recipe.update(version=3), "Upgrade posvc"),
        (lambda recipe: recipe.pop("streams"), "recipe.json is damaged"),
        (lambda recipe: recipe["settings"].update(hidden_size=0), "recipe.json is damaged"),
        (lambda recipe: recipe["settings"].update(hidden_size=25), "do not fit"),
    ],
)
def test_a_recipe_that_does_not_fit_is_refused(copied, change, message):
    edit_recipe(copied, change)
    with pytest.raises(PosvcError, match=message):
        load_model(copied)


def test_pickled_weights_are_not_loaded(copied):
    torch.save(load_model(copied).model.state_dict(), copied / "pickled")
    (copied / "pickled").replace(copied / "model.safetensors")
    with pytest.raises(PosvcError, match="Cannot read the weights"):
        load_model(copied)


def test_only_finished_models_on_the_same_features_form_an_ensemble(trained, copied):
    assert len(load_models([trained["asgn"], trained["plain"], copied])) == 3
    edit_recipe(copied, lambda recipe: recipe["streams"][0].update(recipe={"name": "other"}))
    for odd in (copied, trained["gfn"]):
        with pytest.raises(PosvcError, match="cannot form an ensemble"):
            load_models([trained["asgn"], odd])
    with pytest.raises(PosvcError, match="only a POS stage"):
        load_models([trained["asgn-pos"]])


def test_other_features_than_those_of_training_are_refused(toy, trained):
    with pytest.raises(PosvcError, match="trained on other features"):
        load_model(trained["gfn"]).open_features(toy.features[::-1])
