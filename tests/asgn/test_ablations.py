"""Each row of the paper's Tables 1 and 5 differs from its neighbour in the way that it says."""

from dataclasses import replace
from itertools import product
from typing import get_args

import pytest
import torch

from posvc.models.asgn.encoder import PosModules
from posvc.models.asgn.settings import UniversalTag
from posvc.models.streams import Standardiser
from posvc.text.tagsets import UNIVERSAL_TAGS
from tests.asgn.tiny import CAPTIONS, FULL, ROWS, tiny_model, tiny_videos


def logits(model):
    return model.word_logits(tiny_videos(), CAPTIONS)


def traced(model, name):
    return model.trace(tiny_videos(), CAPTIONS)[name][CAPTIONS.mask]


def with_weights_of(donor, row):
    model = tiny_model(ROWS[row], seed=1)
    model.load_state_dict(donor.state_dict(), strict=False)
    return model


def excite(model, tag, amount):
    """Add `amount` to all that one module puts out, which stays at or above zero."""
    shift = torch.tensor([amount * (name == tag) for name in UNIVERSAL_TAGS])[:, None]
    model.encoder.register_forward_hook(lambda module, inputs, maps: (maps + shift).relu())


def always_predict(model, tag):
    model.guider.classify.bias.data[UNIVERSAL_TAGS.index(tag)] = 1000


def test_the_baseline_is_the_guided_model_with_equal_tags():
    guided = tiny_model(ROWS["+L"])
    baseline = with_weights_of(guided, "ASGN")
    assert not torch.allclose(logits(guided), logits(baseline))
    for weight in guided.guider.classify.parameters():
        weight.data.zero_()
    torch.testing.assert_close(logits(guided), logits(baseline))
    assert baseline.predicted_tags(tiny_videos(), CAPTIONS) == [[]] * 5


def test_the_guider_lets_only_the_predicted_tags_module_through():
    model = tiny_model(ROWS["+L"])
    always_predict(model, "NOUN")
    before = logits(model)
    excite(model, "VERB", 5)
    torch.testing.assert_close(logits(model), before)
    excite(model, "NOUN", 5)
    assert not torch.allclose(logits(model), before)
    active = traced(model, "module_activations").sum(0).nonzero()
    assert active.tolist() == [[UNIVERSAL_TAGS.index("NOUN")]]


def test_attention_with_even_weights_and_an_open_gate_is_the_mean():
    attending = tiny_model(ROWS["+LNA"])
    pooling = with_weights_of(attending, "+L")
    for model, tag in product((attending, pooling), ("NOUN", "VERB")):
        excite(model, tag, -1000)  # R = 0, which every module reaches
    assert not torch.allclose(logits(attending), logits(pooling))
    attending.describer.attention.score.weight.data.zero_()
    torch.testing.assert_close(logits(attending), logits(pooling))


@pytest.mark.parametrize(("row", "learned"), [("+LA", True), ("+LNA", False)])
def test_only_lus_gate_is_learned_by_gradient(row, learned):
    model = tiny_model(ROWS[row])
    model.begin_stage("xe")
    gate = traced(model, "sentinel_gate")
    assert gate.requires_grad == learned
    assert 0 <= gate.min() < gate.max() <= 1 + 1e-9


@pytest.mark.parametrize("row", ["A+A", "V", "N", "+LNA"])
@pytest.mark.parametrize("tag", ["NOUN", "VERB", "ADJ", "ADV"])
def test_only_the_supervising_modules_can_close_the_gate(row, tag):
    model = tiny_model(ROWS[row])
    always_predict(model, "DET")
    excite(model, "DET", 100)
    excite(model, tag, 1000)
    expected = 0.0 if tag in ROWS[row].supervision else 1.0
    assert traced(model, "sentinel_gate").unique().tolist() == [expected]


def test_the_scale_of_a_modules_weights_cannot_shut_the_gate():
    model = tiny_model(ROWS["+LNA"])
    before = traced(model, "sentinel_gate")
    for weight in (*model.encoder.shortcut.parameters(), *model.encoder.expand.parameters()):
        weight.data.chunk(17)[UNIVERSAL_TAGS.index("NOUN")].mul_(100)
    torch.testing.assert_close(traced(model, "sentinel_gate"), before)


def test_every_guided_row_takes_the_same_pos_stage():
    stages = {row: settings.pos_stage() for row, settings in ROWS.items()}
    assert stages.pop("ASGN") is None
    (shared,) = set(stages.values())
    donor = tiny_model(shared, seed=5)
    for row in stages:
        model = tiny_model(ROWS[row])
        model.load_pos_stage(donor.state_dict())
        expected = donor.tag_logits(tiny_videos(), CAPTIONS)
        torch.testing.assert_close(model.tag_logits(tiny_videos(), CAPTIONS), expected)
        torch.testing.assert_close(model.encoder.state_dict(), donor.guider.encoder.state_dict())


@pytest.mark.parametrize(
    ("change", "cause"), [({"guider": False}, "needs the guider"), ({"supervision": ()}, "empty")]
)
def test_settings_that_name_no_model_are_refused(change, cause):
    with pytest.raises(ValueError, match=cause):
        replace(FULL, **change)


def test_supervision_may_name_exactly_the_modules():
    assert sorted(get_args(UniversalTag)) == sorted(UNIVERSAL_TAGS)


@pytest.mark.parametrize("scale", [1e-4, 1.0, 1e4])
def test_streams_of_any_scale_reach_the_modules_alike(scale):
    regions = torch.rand(12, 4, 5, generator=torch.Generator().manual_seed(0))
    regions[..., 0] = 0  # a channel that never fires
    standardiser = Standardiser(5)
    for batch in (scale * regions).split(5):
        standardiser(batch)
    variance = regions.var((0, 1), correction=0)
    expected = (regions - regions.mean((0, 1))) / (variance + 0.05 * variance.mean()).sqrt()
    torch.testing.assert_close(standardiser.eval()(scale * regions), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize(("scaling", "ratio"), [("width", 1), ("none", 16)])
def test_a_wide_stream_weighs_as_a_narrower_one_unless_they_are_just_joined(scaling, ratio):
    torch.manual_seed(0)
    scales = PosModules(replace(FULL, stream_scaling=scaling), (128, 2048)).standardisers
    narrow, wide = (scale(torch.rand(9, 4, len(scale.mean))).abs().sum() for scale in scales)
    torch.testing.assert_close(wide, ratio * narrow, rtol=0.02, atol=0)
