import pytest

from posvc.settings.load import load_config, load_studies, workflow_folder
from posvc.settings.reading import read_yaml

BENCHMARK = workflow_folder() / "benchmarks" / "msvd-vgg19.yaml"


def test_the_trial_preset_serves_every_experiment_with_siglip_alone():
    user = read_yaml(BENCHMARK) | {"dataset": "msvd", "preset": "modern", "experiments": "*"}
    (study,) = load_studies(load_config(user))
    assert {each.family for each in study.experiments.values()} == {"gfn", "asgn", "sa-lstm"}
    assert {each.backbone.model for each in study.recipes} == {"google/siglip-base-patch16-224"}
    assert all(s.training.average_last for e in study.experiments.values() for s in e.stages)


@pytest.mark.parametrize(
    ("name", "preset"), [("msvd-vgg19", "modern"), ("msvd-vgg19-light", "light")]
)
def test_the_vgg19_benchmark_reads_no_video(name, preset):
    user = read_yaml(BENCHMARK)
    (study,) = load_studies(load_config({**user, "dataset": name}))
    assert study.settings.preset == preset
    assert [(recipe.name, recipe.frames) for recipe in study.recipes] == [("vgg19", None)]
