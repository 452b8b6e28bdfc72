import pytest

from posvc.checks import budget
from posvc.extraction.disk import Footage
from posvc.settings.load import load_config, load_studies

FOOTAGE = Footage(clips=100, seconds=1000, sizes=((340, 256),))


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


def test_what_has_no_known_speed_is_named():
    streams = {"content": "r2plus1d_18"}
    found = estimate(experiments="sa-lstm", datasets={"msvd": {"streams": streams}})
    assert str(found).endswith("Not counted: r2plus1d_18, sa-lstm.")
