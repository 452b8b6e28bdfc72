import re

import pytest

from posvc.errors import PosvcError
from posvc.settings.load import load_config, load_studies
from posvc.settings.reading import read_yaml
from tests.workflow.project import CHECKOUT, Project, own_dataset


def study(config):
    (only,) = load_studies(load_config(config))
    return only


def demo(**keys):
    return {"datasets": {"demo": keys}}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"datset": "msvd"}, "Unknown key 'datset'. Did you mean 'dataset'?"),
        (demo(shard=3), "Unknown key 'datasets.demo.shard'. Did you mean 'shards'?"),
        (demo(training={"gfn": {"xe": {"learnig_rate": 1}}}), "Did you mean 'learning_rate'?"),
        ({"datasets": {"msvd": {"flow": {"medain": True}}}}, "Did you mean 'median'?"),
        ({"backbones": {"mine": {"type": "timm", "modle": "x"}}}, "Did you mean 'model'?"),
        ({"dataset": "MSVD"}, "Unknown dataset 'MSVD'. Did you mean 'msvd'?"),
        ({"experiments": "gfn,asng"}, "Unknown experiment 'asng'. Did you mean 'asgn'?"),
        ({"tables": "gfn1"}, "Unknown table 'gfn1'. Did you mean 'gfn-1'?"),
        (demo(preset="lite"), "Did you mean 'light'?"),
        (demo(streams={"content": "resnet-50"}), "Did you mean 'resnet50'?"),
        (demo(shards=0), "datasets.demo.shards: Input should be greater than or equal to 1"),
        (demo(keep="frames"), "datasets.demo.keep: Input should be 'auto', 'all', 'flow' or"),
        ({"dataset": None}, "The key 'dataset' has no value"),
        (demo(training={"gfn": {"xe": {"decay": {"after": 1}}}}), "gfn.xe.decay.every' is missing"),
        (demo(splits=["val", "dev"]), "datasets.demo.splits.1: Input should be"),
        (demo(splits=[]), "'splits' is empty"),
        ({"datasets": {"mine": {"videos": "clips"}}}, "'datasets.mine.format' is missing"),
        ({"datasets": {"../up": {"format": "table"}}}, "becomes a file name"),
        ({"experiments": {"mine": {"like": "gfn"}}}, "under 'experiment_definitions'"),
        ({"experiment_definitions": {"gfn": {"like": "gfn-rl"}}}, "in a circle"),
        ({"experiment_definitions": {"x": {"scst": True}}}, "needs 'model' and 'streams'"),
        (
            {"experiment_definitions": {"x": {"like": "gfn", "architecture": {"fuson": "mcb"}}}},
            "'experiment_definitions.x.architecture.fuson'. Did you mean 'fusion'?",
        ),
        (
            {
                "tables": "control",
                "table_definitions": {"control": {"rows": {"asgn": {"label": "A"}}}},
            },
            "Remove the row 'asgn'",
        ),
    ],
)
def test_a_mistake_is_named_with_its_cure(config, message):
    with pytest.raises(PosvcError, match=re.escape(message)):
        load_studies(load_config(config))


def test_values_that_arrive_as_strings_are_read():
    keys = demo(
        flow={"median": "false"}, seeds="2", training={"gfn": {"xe": {"learning_rate": "1e-4"}}}
    )
    settings = study(keys).settings
    assert settings.flow.median is False
    assert settings.seeds == 2
    assert settings.training["gfn"].xe.learning_rate == 1e-4


def test_the_paper_preset_has_the_papers_backbones():
    experiments = study({"dataset": "msrvtt", "experiments": "gfn,asgn"}).experiments
    found = {name: [(r.name, r.steps) for r in each.features] for name, each in experiments.items()}
    assert found == {
        "gfn": [("inception_resnet_v2", 30), ("i3d_flow", 30)],
        "asgn": [("resnet152", 32), ("c3d_conv5b", 32)],
    }


def test_a_selection_takes_the_place_of_the_datasets_own():
    assert list(study({"dataset": "msvd", "experiments": "asgn"}).tables) == ["comparison"]
    assert list(study({"dataset": "msvd", "tables": "gfn-2"}).experiments) == ["gfn", "gfn-rl"]
    assert list(study({"tables": "asgn-[12]"}).tables) == ["asgn-1", "asgn-2"]


def test_a_row_is_added_by_config_alone():
    added = study(
        {
            "experiment_definitions": {"wide": {"like": "gfn", "streams": ["resnet50", "motion"]}},
            "table_definitions": {"main": {"rows": {"wide": {"label": "Wide", "against": "gfn"}}}},
        }
    )
    assert list(added.tables["main"].rows) == ["gfn", "asgn", "wide"]
    assert [recipe.name for recipe in added.experiments["wide"].features] == [
        "resnet50",
        "flow_histograms",
    ]


def test_a_backbone_of_another_type_keeps_none_of_the_old_keys():
    config = load_config({"backbones": {"resnet18": {"type": "features", "path": "saved.h5"}}})
    assert config.backbones["resnet18"].model is None


@pytest.mark.parametrize("overlay", sorted((CHECKOUT / "benchmarks").glob("*.yaml")), ids=str)
def test_the_overlays_are_valid(overlay):
    config = read_yaml(overlay)
    fine_tunes = "start_from" in overlay.read_text()  # test_outside.py has the folder for that
    for dataset in config["dataset"].split(","):
        one = config | {"dataset": dataset}
        assert study(one | {"experiments": "gfn"} if fine_tunes else one).name == dataset
        assert {"gfn", "asgn"} <= set(study(one | {"tables": "main"}).experiments)


def test_snakemake_stops_at_a_mistake_before_any_job(tmp_path):
    printed = Project(tmp_path, own_dataset(beem=3)).failure()
    assert "Unknown key 'datasets.mine.beem'" in printed
    assert not (tmp_path / "results").exists()
