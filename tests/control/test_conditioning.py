from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from posvc.models.batch import Captions, Videos
from posvc.models.gfn.description import ANY_TAG
from posvc.search.beam import beam_search
from tests.gfn.tiny import SETTINGS, TAGS, make_captions, make_clips, make_model, make_videos

OPTIONS = {"asked_share": 0.5, "tag_bias": True, "contrast": 0.7}


def first_step(model, templates=None):
    decoder = model.decoder(make_videos(), templates)
    return decoder.step(decoder.start)


def test_contrast_weights_each_word_by_how_much_the_template_favours_it():
    plain, contrasted = make_model(guidance="control"), make_model(guidance="control", contrast=2)
    asked, unasked = first_step(plain, TAGS[:4]).exp(), first_step(plain).exp()
    weighted = asked * (asked / unasked) ** 2
    assert_close(first_step(contrasted, TAGS[:4]).exp(), weighted / weighted.sum(-1, keepdim=True))
    assert first_step(contrasted).equal(first_step(plain))


@torch.no_grad()
def test_both_sides_of_the_contrast_follow_the_beam():
    model, clips = make_model(guidance="control", **OPTIONS), make_clips()

    def chance(clip, template, words):
        decoder, caption = model.decoder(Videos.of([clip]), [template]), Captions.of([0], [words])
        steps = torch.cat([decoder.step(word) for word in caption.previous.split(1, 1)], 1)
        return float(steps.gather(2, caption.words[..., None]).sum())

    # With this width, the search for up to two words is exhaustive.
    found = beam_search(model.decoder(Videos.of(clips), TAGS[:4]), 100, 2)
    every = [[a, *b] for a in range(4, 11) for b in ([], *([b] for b in range(4, 11)))]
    for clip, template, words in list(zip(clips, TAGS, found, strict=False))[:2]:
        assert words == max(every, key=lambda each: chance(clip, template, each))


def test_a_tags_bias_moves_its_own_positions_alone_in_training_and_in_search():
    model, captions = make_model(guidance="control", tag_bias=True), make_captions()
    before, tag = model.word_logits(make_videos(), captions), TAGS[0][0]
    model.description.tag_bias.data[tag, 9] += 100
    moved = (model.word_logits(make_videos(), captions) != before).any(1)
    assert moved.equal(captions.tags[captions.mask] == tag)
    assert (first_step(model, [[tag]] * 4).argmax(-1) == 9).all()


@pytest.mark.parametrize(("setting", "share"), [({}, 0.2), ({"asked_share": 0.6}, 0.6)])
def test_the_asked_share_of_captions_is_learnt_with_its_tags(setting, share):
    model, seen = make_model(guidance="control", **setting).train(), []
    model.description.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[-1].tags))
    model.word_logits(make_videos(), Captions.of([0] * 1000, [[4]] * 1000, [TAGS[0]] * 1000))
    assert (seen[0][:, 0] != ANY_TAG).float().mean() == pytest.approx(share, abs=0.05)


def test_the_options_touch_neither_the_pos_stage_nor_the_papers_model():
    assert replace(SETTINGS, guidance="control", **OPTIONS).pos_stage() == SETTINGS.pos_stage()
    assert first_step(make_model(**OPTIONS), TAGS[:4]).equal(first_step(make_model(), TAGS[:4]))
