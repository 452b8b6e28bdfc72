import pytest

from posvc.settings.load import load_config, load_studies, workflow_folder
from posvc.settings.reading import read_yaml

BENCHMARKS = workflow_folder() / "benchmarks"


def test_the_modern_preset_serves_both_models_with_siglip_alone():
    user = {"dataset": "msvd", "preset": "modern", "experiments": "gfn*,asgn*,sa-lstm*"}
    (study,) = load_studies(load_config(user))
    assert {each.backbone.model for each in study.recipes} == {"google/siglip-base-patch16-224"}
    assert all(each.stages[-1].training.average_last for each in study.experiments.values())


@pytest.mark.parametrize(
    ("file", "name", "preset", "backbone"),
    [
        ("msvd-vgg19", "msvd-vgg19", "modern", "vgg19"),
        ("msvd-vgg19", "msvd-vgg19-light", "light", "vgg19"),
        ("msrvtt-half", "msrvtt-half", "modern", "siglip"),
    ],
)
def test_a_benchmark_of_quality_reads_one_set_of_features(file, name, preset, backbone):
    user = read_yaml(BENCHMARKS / f"{file}.yaml")
    (study,) = load_studies(load_config({**user, "dataset": name}))
    assert study.settings.preset == preset
    assert [recipe.name for recipe in study.recipes] == [backbone]
