from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from posvc.text.vocabulary import BOS
from tests.asgn.tiny import CAPTIONS, ROWS, VIDEO_OF, WORDS, tiny_model, tiny_videos


@pytest.mark.parametrize("row", ["ASGN", "+LNA"])
def test_search_and_training_take_the_same_shortcuts(row):
    model, videos = tiny_model(replace(ROWS[row], shortcuts=True)), tiny_videos()
    forced = model.word_logits(videos, CAPTIONS).log_softmax(-1).split(CAPTIONS.lengths.tolist())
    for video, words, expected in zip(VIDEO_OF, WORDS, forced, strict=True):
        decoder = model.decoder(videos)
        decoder.select(torch.tensor([video]))
        stepped = torch.cat([decoder.step(torch.tensor([[word]]))[0] for word in [BOS, *words]])
        assert_close(stepped, expected.float(), atol=1e-4, rtol=1e-4)


def test_with_a_silent_describer_the_shortcuts_alone_give_the_words():
    model, videos = tiny_model(replace(ROWS["+LNA"], shortcuts=True)), tiny_videos()
    for weight in model.describer.parameters():
        weight.data.zero_()
    to_input, to_output = (part[CAPTIONS.video] for part in model.gist(videos))
    words = model.word_lstm.whole(model.embed(CAPTIONS.previous) + to_input)
    expected = model.classify(words + to_output)[CAPTIONS.mask]
    assert_close(model.word_logits(videos, CAPTIONS), expected)


def test_shortcuts_share_the_pos_stage_of_the_papers_model():
    assert replace(ROWS["+LNA"], shortcuts=True).pos_stage() == ROWS["+LNA"].pos_stage()
