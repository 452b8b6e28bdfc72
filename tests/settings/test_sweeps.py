import re

import pytest

from posvc.errors import PosvcError
from posvc.settings.load import load_config, load_studies

GRID = {"training.xe.learning_rate": ["1e-4", 0.003], "architecture": {"hidden_size": [64, 96]}}


def study(sweep, selection="tune", **more):
    definitions = {"tune": {"like": "gfn", "sweep": sweep}, **more.pop("definitions", {})}
    config = {"experiment_definitions": definitions, "experiments": selection, **more}
    (only,) = load_studies(load_config(config))
    return only


def test_each_point_of_the_grid_is_an_experiment_named_by_its_values():
    found = {
        name: (each.model.hidden_size, each.stages[-1].training.learning_rate)
        for name, each in study(GRID).experiments.items()
    }
    assert found == {
        "tune+hidden_size-64+learning_rate-0.0001": (64, 1e-4),
        "tune+hidden_size-64+learning_rate-0.003": (64, 3e-3),
        "tune+hidden_size-96+learning_rate-0.0001": (96, 1e-4),
        "tune+hidden_size-96+learning_rate-0.003": (96, 3e-3),
    }


def test_names_survive_more_values_another_order_and_another_spelling():
    wider = {
        "architecture.hidden_size": [128, 96, 64],
        "training": {"xe.learning_rate": ["3e-3", 1.0e-4]},
    }
    before, after = study(GRID).experiments, study(wider).experiments
    assert len(after) == 6
    assert {name: after[name] for name in before} == before


@pytest.mark.parametrize(
    ("sweep", "names"),
    [
        ({"scst": [False, True]}, ["scst-false", "scst-true"]),
        ({"streams": [["resnet50", "motion"]]}, ["streams-resnet50_motion"]),
        ({"model": ["gfn", "sa-lstm"]}, ["model-gfn", "model-sa-lstm"]),
        ({"training.xe.decay": [None, "linear"]}, ["decay-null", "decay-linear"]),
        (
            {"training.xe.max_epochs": [2], "training.pos.max_epochs": [3]},
            ["pos.max_epochs-3+xe.max_epochs-2"],
        ),
    ],
)
def test_any_kind_of_value_gives_a_readable_name(sweep, names):
    assert list(study(sweep).experiments) == [f"tune+{name}" for name in names]


def test_points_are_selected_by_pattern_and_serve_as_like():
    assert len(study(GRID, "tune+hidden_size-64+*").experiments) == 2
    assert len(study(GRID, "tune*").experiments) == 4
    best = {"best": {"like": "tune+hidden_size-96+learning_rate-0.003", "scst": True}}
    (only,) = study(GRID, "best", definitions=best).experiments.values()
    assert (only.model.hidden_size, only.stages[-1].name) == (96, "scst")


def test_a_sweeps_row_becomes_a_row_for_each_point():
    tables = {"main": {"rows": {"tune": {"label": "Tuned", "against": "gfn"}}}}
    found = study({"search.beam": [1, 3]}, None, tables="main", table_definitions=tables)
    rows = [(row.label, row.against) for row in found.tables["main"].rows.values()]
    assert rows[2:] == [("Tuned (beam 1)", "gfn"), ("Tuned (beam 3)", "gfn")]
    assert found.experiments["tune+beam-3"].search.beam == 3


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"search.beam": 3}, "tune.sweep.search.beam needs a list of values"),
        ({"search.beam": []}, "needs a list of values"),
        ({"serch.beam": [1]}, "tune.sweep.serch'. Did you mean 'search'?"),
        ({"search.baem": [1]}, "Did you mean 'beam'?"),
        ({"search.beam": [0]}, "tune+beam-0.search.beam: Input should be greater"),
        ({"training.xe.learning_rate": ["1e-3", 0.001]}, "Remove the repeated value"),
        ({"search.beam": [1], "search": {"beam": [2]}}, "varies 'search.beam' twice"),
        ({"like": ["gfn", "asgn"]}, "cannot vary 'like'"),
        ({f"architecture.k{n}": [1, 2] for n in range(60)}, "over 1,000 experiments"),
    ],
)
def test_a_mistake_is_named(sweep, message):
    with pytest.raises(PosvcError, match=re.escape(message)):
        study(sweep)
