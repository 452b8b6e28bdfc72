from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from posvc.errors import PosvcError
from posvc.models.batch import Captions, Videos
from posvc.models.gfn.fusion import MCB_SCALE, make_fusion
from posvc.models.gfn.pos import END
from tests.gfn.tiny import (
    ROWS,
    SENTENCES,
    SETTINGS,
    TAGS,
    make_captions,
    make_clips,
    make_model,
    make_videos,
)


def streams():
    torch.manual_seed(0)
    return torch.randn(2, 3, 8).unbind()


def owners(model):
    return {name.rpartition(".")[0] for name, _ in model.named_parameters()}


def test_cross_gating_adds_two_gates_to_concatenation():
    gated = make_model(guidance="none")
    plain = make_model(guidance="none", fusion="concatenation")
    gates = {"encoder.join.content.gate", "encoder.join.motion.gate"}
    assert owners(gated) ^ owners(plain) == gates
    plain.load_state_dict(gated.state_dict(), strict=False)
    expected = plain.word_logits(make_videos(), make_captions())
    assert not torch.allclose(gated.word_logits(make_videos(), make_captions()), expected)
    for parameter in gated.encoder.join.parameters():
        parameter.data.zero_()
    assert_close(gated.word_logits(make_videos(), make_captions()), expected)


def test_pos_guidance_adds_the_generator_and_one_gate():
    full, without = make_model(), make_model(guidance="none")
    added = owners(full) ^ owners(without)
    assert {name for name in added if not name.startswith("pos.")} == {"description.gating.gate"}
    before = full.word_logits(make_videos(), make_captions())
    full.pos.embed.weight.data.neg_()
    assert not torch.allclose(full.word_logits(make_videos(), make_captions()), before)
    assert without.predicted_tags(make_videos(), make_captions()) == [[]] * len(ROWS)


@pytest.mark.parametrize(("guidance", "reads_them"), [("predicted", False), ("control", True)])
def test_only_the_control_model_reads_a_captions_own_tags(guidance, reads_them):
    model = make_model(guidance=guidance)
    retagged = Captions.of(ROWS, SENTENCES, [[*[4] * len(tags), END] for tags in TAGS])
    logits = [model.word_logits(make_videos(), c) for c in (make_captions(), retagged)]
    assert torch.equal(*logits) != reads_them


def test_addition_adds():
    content, motion = streams()
    assert_close(make_fusion("addition", 8, 2)[0](content, motion), content + motion)


def test_mlb_is_a_product_of_two_projections():
    (content, motion), (mlb, _) = streams(), make_fusion("mlb", 8, 2)
    left = torch.tanh(content @ mlb.content.weight.T + mlb.content.bias)
    right = torch.tanh(motion @ mlb.motion.weight.T + mlb.motion.bias)
    assert_close(mlb(content, motion), left * right)


def test_mcb_is_a_count_sketch_of_the_outer_product():
    (content, motion), (mcb, size) = streams(), make_fusion("mcb", 8, 2)
    sketch = torch.zeros(3, size)
    for i in range(8):
        for j in range(8):
            product = mcb.signs[0, i] * content[:, i] * mcb.signs[1, j] * motion[:, j]
            sketch[:, (mcb.bins[0, i] + mcb.bins[1, j]) % size] += product
    root = sketch.sign() * sketch.abs().sqrt()
    expected = root / root.norm(dim=1, keepdim=True) * size**0.5 * MCB_SCALE
    assert_close(mcb(content, motion), expected, atol=2e-3, rtol=1e-3)


def test_mcbs_random_sketch_is_saved_with_the_weights():
    saved, loaded = (make_model(seed=seed, fusion="mcb", guidance="none") for seed in (0, 1))
    loaded.load_state_dict(saved.state_dict())
    assert_close(loaded.encoder(make_videos()), saved.encoder(make_videos()))


@pytest.mark.parametrize("fusion", ["cross_gating", "concatenation", "mcb", "mlb", "addition"])
def test_every_weight_of_every_fusion_gets_a_gradient(fusion):
    model = make_model(fusion=fusion, guidance="none").train()
    model.word_log_probs(make_videos(), make_captions()).sum().backward()
    for name, parameter in model.named_parameters():
        assert parameter.grad.isfinite().all() and parameter.grad.any(), name


def test_gfn_and_its_control_variant_share_a_pos_stage():
    control = replace(SETTINGS, guidance="control", hidden_size=12)
    assert control.pos_stage() == SETTINGS.pos_stage()
    assert replace(SETTINGS, fusion="mlb").pos_stage() != SETTINGS.pos_stage()
    assert replace(SETTINGS, guidance="none").pos_stage() is None
    source, model = make_model(seed=1), make_model(guidance="control", hidden_size=12)
    model.load_pos_stage(source.state_dict())
    assert_close(model.pos.state_dict(), source.pos.state_dict())


def test_one_stream_needs_concatenation():
    with pytest.raises(PosvcError, match="two feature streams, not 1"):
        make_model(widths=(4,))
    model = make_model(widths=(4,), fusion="concatenation")
    videos = Videos.of([clip[:1] for clip in make_clips()])
    assert model.word_logits(videos, make_captions()).isfinite().all()
