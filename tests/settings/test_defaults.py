"""What a user sets for a dataset reaches every built-in experiment, or else the user is told."""

from dataclasses import asdict

import pytest

from posvc.checks.cautions import overridden_warning
from posvc.errors import PosvcError
from posvc.settings.load import load_config, load_studies


def study(experiments, dataset=None, **more):
    datasets = {"mine": {"format": "table", "preset": "light", **(dataset or {})}}
    user = {"dataset": "mine", "datasets": datasets, "experiments": experiments, **more}
    return load_studies(load_config(user))[0]


def test_every_search_key_reaches_every_experiment():
    search = {"beam": 5, "max_words": 9, "method": "consensus", "samples": 7, "temperature": 2.0}
    found = study("*", {"search": search}).models
    assert {name: asdict(e.search) for name, e in found.items()} == dict.fromkeys(found, search)


def test_a_built_in_experiment_fixes_only_its_architecture():
    definitions = load_config({}).experiment_definitions
    assert not [name for name, each in definitions.items() if each.search or each.training]


@pytest.mark.parametrize(
    ("user", "beam"),
    [
        ({}, 3),
        ({"dataset": {"search": {"max_words": 9}}}, 3),
        ({"dataset_defaults": {"search": {"beam": 5}}}, 5),
        ({"presets": {"light": {"search": {"beam": 2}}}}, 2),
        ({"presets": {"paper": {"search": {"beam": 2}}}}, 3),
        (
            {
                "dataset": {"search": {"beam": 2}},
                "experiment_definitions": {"vlm": {"search": {"beam": 7}}},
            },
            7,
        ),
    ],
)
def test_a_default_yields_to_any_layer_of_the_user(user, beam):
    assert study("vlm", **user).models["vlm"].search.beam == beam


def test_defaults_of_a_family_its_training_and_its_frames_yield_key_by_key():
    defaults = {
        "gfn": {"dropout": 0.1, "hidden_size": 7},
        "training": {"gfn": {"xe": {"max_epochs": 77, "batch_size": 9}}},
        "frames": {"still_short_side": 99},
    }
    own = {"gfn": {"dropout": 0.2}, "training": {"gfn": {"xe": {"batch_size": 11}}}}
    defined = {"new": {"like": "gfn", "defaults": defaults}}
    new = study("new", own, experiment_definitions=defined).models["new"]
    assert (new.model.dropout, new.model.hidden_size) == (0.2, 7)
    assert (new.stages[-1].training.max_epochs, new.stages[-1].training.batch_size) == (77, 11)
    assert new.features[0].frames.short_side == 99
    assert study("gfn-control", {"gfn": {"contrast": 0}}).models["gfn-control"].model.contrast == 0


@pytest.mark.parametrize(
    ("defaults", "message"),
    [
        ({"serch": {}}, "Did you mean 'search'"),
        ({"search": 3}, "defaults.search: "),
        ({"search": {"beam": 0}}, "defaults.search.beam"),
        ({"training": {"xe": {}}}, "defaults.training.xe"),
    ],
)
def test_wrong_defaults_are_named(defaults, message):
    with pytest.raises(PosvcError, match=message):
        study("gfn", experiment_definitions={"gfn": {"defaults": defaults}})


def test_a_key_that_defines_an_experiment_stays_and_the_user_is_told():
    defined = {
        "own": {"like": "encdec-f", "architecture": {"fusion": "mlb"}},
        "swept": {"like": "gfn", "sweep": {"architecture.fusion": ["mlb"]}},
    }
    names, own = "gfn,encdec-mcb,encdec-f-i3d-m,own,swept", {"gfn": {"fusion": "mcb"}}
    found = study(names, own, experiment_definitions=defined)
    assert found.models["encdec-f-i3d-m"].model.fusion == "concatenation"
    assert ": encdec-f-i3d-m keeps gfn.fusion: concatenation. " in overridden_warning(found)
    assert overridden_warning(study("*")) is None
