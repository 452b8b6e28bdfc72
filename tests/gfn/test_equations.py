import pytest
import torch
from torch.testing import assert_close

from posvc.models.batch import Videos
from posvc.models.gfn.pos import END, LONGEST_PLAN
from posvc.text.vocabulary import BOS
from tests.gfn.equations import Equations
from tests.gfn.tiny import ROWS, SENTENCES, TAGS, make_captions, make_clips, make_model

CLIPS = make_clips()
VIDEOS = Videos.of(CLIPS)
TOLERANCE = {"atol": 1e-4, "rtol": 1e-4}


def test_pos_generator_follows_equations_1_to_7():
    model = make_model()
    expected = [
        Equations(model).pos(CLIPS[row], [*tags, END])[1]
        for row, tags in zip(ROWS, TAGS, strict=True)
    ]
    logits = model.tag_logits(VIDEOS, make_captions())
    assert_close(logits.log_softmax(-1), torch.cat(expected), **TOLERANCE)


@pytest.mark.parametrize("guidance", ["predicted", "none"])
def test_decoder_and_its_trace_follow_equations_8_to_10(guidance):
    model, captions = make_model(guidance=guidance), make_captions()
    equations = Equations(model)
    ours = model.word_logits(VIDEOS, captions).log_softmax(-1).split(captions.lengths.tolist())
    attention = model.trace(VIDEOS, captions)["attention"]
    for index, (row, words) in enumerate(zip(ROWS, SENTENCES, strict=True)):
        psi = equations.pos(CLIPS[row])[2] if guidance == "predicted" else None
        log_probs, beta = equations.describe(CLIPS[row], words, psi)
        assert_close(ours[index], log_probs, **TOLERANCE)
        assert_close(attention[index, : len(beta), : beta.shape[1]], beta, **TOLERANCE)
        assert attention[index, :, beta.shape[1] :].count_nonzero() == 0


def test_loss_and_gradients_follow_equation_13():
    model = make_model()
    trained = list(model.begin_stage("xe"))
    ours = -model.word_log_probs(VIDEOS, make_captions()).sum()
    expected = sum(
        Equations(model).caption_loss(CLIPS[row], words)
        for row, words in zip(ROWS, SENTENCES, strict=True)
    )
    assert_close(ours, expected, **TOLERANCE)
    gradients = torch.autograd.grad(ours, trained), torch.autograd.grad(expected, trained)
    assert_close(*gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_generator_goes_on_from_edited_tags(seed):
    model, prefixes = make_model(seed=seed), [[], [3, 0], [10], [7, 2, 1, 0]]
    expected = [Equations(model).pos(*pair) for pair in zip(CLIPS, prefixes, strict=True)]
    assert model.complete(VIDEOS, prefixes) == [tags for tags, _, _ in expected]


def test_a_template_guides_by_the_state_after_its_last_tag():
    model, templates = make_model(), TAGS[:4]
    decoder = model.decoder(VIDEOS, templates)
    ours = torch.cat([decoder.step(torch.full((4, 1), word)) for word in (BOS, 5, 8)], 1)
    for clip, template, log_probs in zip(CLIPS, templates, ours, strict=True):
        psi = Equations(model).pos(clip, [*template, END])[2]
        assert_close(log_probs, Equations(model).describe(clip, [5, 8], psi)[0], **TOLERANCE)


@pytest.mark.parametrize(("bias", "length"), [(100, 1), (-100, LONGEST_PLAN)])
def test_a_plan_is_neither_empty_nor_endless(bias, length):
    model = make_model()
    model.pos.output.bias.data[END] = bias
    assert [len(plan) for plan in model.complete(VIDEOS, [[]] * 4)] == [length] * 4
