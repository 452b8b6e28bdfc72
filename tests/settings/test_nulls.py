"""In config and in stored models alike, null gives a key its own default."""

from dataclasses import dataclass

import pytest

from posvc.errors import PosvcError
from posvc.settings.families import ModelSettings
from posvc.settings.load import load_config, load_studies
from posvc.settings.parse import parse


def experiment(name, preset, dataset=None, definition=None):
    user = {
        "dataset": "msvd",
        "experiments": name,
        "datasets": {"msvd": {"preset": preset, **(dataset or {})}},
        "experiment_definitions": {name: definition or {}},
    }
    return load_studies(load_config(user))[0].experiments[name]


def test_null_undoes_what_a_preset_set():
    unset = dict.fromkeys(["warm_up", "batches", "agreement", "average_last", "epoch_captions"])
    search = dict.fromkeys(["method", "temperature"])
    keys = {"training": {"asgn": {"xe": unset}}, "asgn": {"sentinel": None}, "search": search}
    asgn = experiment("asgn", "modern", keys)
    xe = asgn.stages[-1].training
    assert [getattr(xe, key) for key in unset] == [0, "sorted", 0, 0, None]
    assert asgn.model.sentinel == "activations"
    assert (asgn.search.method, asgn.search.temperature) == ("beam", 0.7)


def test_null_undoes_what_an_experiment_set():
    unset = dict.fromkeys(["asked_share", "tag_bias", "contrast"])
    model = experiment("gfn-control", "paper", definition={"architecture": unset}).model
    assert (model.asked_share, model.tag_bias, model.contrast) == (0.2, False, 0)


def test_null_is_refused_for_a_key_with_no_default_and_for_an_unknown_key():
    with pytest.raises(PosvcError, match=r"'datasets\.msvd\.gfn\.dropout' has no value"):
        experiment("gfn", "paper", {"gfn": {"dropout": None}})
    with pytest.raises(PosvcError, match="Did you mean 'shortcuts'"):
        experiment("gfn", "paper", {"gfn": {"shortcut": None}})


def test_a_key_that_may_be_none_keeps_its_null():
    @dataclass(frozen=True)
    class Mine(ModelSettings):
        width: int = 8
        limit: int | None = 5

    assert parse(Mine, {"type": "mine", "width": None, "limit": None}) == Mine("mine", 8, None)
