import pytest

from posvc.checks import budget
from posvc.extraction.disk import Footage
from posvc.settings.families import BUILT_IN
from posvc.settings.load import load_config, load_studies

FOOTAGE = Footage(clips=100, seconds=1000, sizes=((340, 256),))
FAMILY = """
from posvc.models.family import Family, ModelSettings, TrainingCost

FAMILY = Family(
    title="Mine", settings=ModelSettings, reads="map", trains_like="gfn", build=None, cost={cost}
)
"""


def estimate(**config):
    (study,) = load_studies(load_config({"dataset": "msvd", **config}))
    return budget.estimate(study, FOOTAGE, [20] * 64)


def test_gfn_costs_its_flow_two_backbones_and_two_stages():
    found = estimate(experiments="gfn")
    backbones = 100 * 30 * 0.2 + 25_000 * 0.03
    assert found.video.gpu == pytest.approx(25_000 / 684 + backbones / 500)
    assert found.training.gpu == pytest.approx(20 * 60 * 1.5 * 0.025)
    assert found.training.cores_alone == pytest.approx(20 * 64 * 60 * 1.5 / 26)
    assert (found.runs, found.uncounted) == (2, ())


@pytest.mark.parametrize(
    ("experiments", "seeds", "runs"),
    [("gfn,gfn-rl", 1, 3), ("gfn,gfn-rl", 2, 6), ("asgn,asgn-l", 1, 3), ("asgn-ensemble", 1, 15)],
)
def test_a_stage_that_experiments_share_counts_once(experiments, seeds, runs):
    assert estimate(experiments=experiments, datasets={"msvd": {"seeds": seeds}}).runs == runs


def test_every_built_in_model_and_backbone_is_counted():
    config = load_config({})
    families = {each.model for each in config.experiment_definitions.values()}
    assert families >= BUILT_IN.keys()
    readers = {name: {"model": "sa-lstm", "streams": [name]} for name in config.backbones}
    assert estimate(experiments="*", experiment_definitions=readers).uncounted == ()


def test_a_pretrained_model_pays_for_a_clips_frames_once_a_group():
    groups, captions = 64 * 2, 64 * 20
    expected = 0.005 * (groups * (2 * 70 + 25) + captions * 12)
    assert estimate(experiments="vlm").training.cores_alone == pytest.approx(expected)
    assert estimate(experiments="vlm-zero-shot").training == budget.Cost(0, 0, 0)


@pytest.mark.parametrize("says_its_cost", [False, True])
def test_a_users_family_says_its_own_cost_or_is_named(tmp_path, says_its_cost):
    cost = "lambda settings: TrainingCost(caption=2)" if says_its_cost else None
    (tmp_path / "mine.py").write_text(FAMILY.format(cost=cost))
    found = estimate(
        experiments="a",
        families={"mine": str(tmp_path / "mine.py")},
        backbones={"other": {"type": "timm", "model": "convnext_tiny.fb_in1k"}},
        experiment_definitions={"a": {"model": "mine", "streams": ["other"]}},
    )
    assert str(found).endswith("Not counted: other." if says_its_cost else "other, mine.")
    assert found.training.cores_alone == says_its_cost * 2 * 20 * 64 * 60
