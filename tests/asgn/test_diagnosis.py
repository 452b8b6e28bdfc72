"""The figures that tell whether the sentinel, the attention and the guider work."""

import pytest
import torch

from posvc.models.asgn.diagnosis import diagnostics
from posvc.text.tagsets import UNIVERSAL_TAGS


def figures(tags, own, swapped):
    ids = torch.tensor([UNIVERSAL_TAGS.index(tag) for tag in tags.split()])
    return {found.title: found.value for found in diagnostics(ids, own, swapped)}


def test_the_gap_weighs_every_word_alike_and_leaves_other_tags_out():
    gate = {"sentinel_gate": torch.tensor([0.1, 0.9, 0.7, 0.4, 0.2, 1.0])}
    assert figures("DET NOUN NOUN AUX VERB PUNCT", gate, {}) == pytest.approx(
        {
            "Gate at NOUN": 0.8,
            "Gate at VERB": 0.2,
            "Gate at DET": 0.1,
            "Gate at AUX": 0.4,
            "Gap of the gate": 0.6 - 0.25,
        }
    )


def test_references_with_no_function_word_have_no_gap():
    assert list(figures("NOUN", {"sentinel_gate": torch.ones(1)}, {})) == ["Gate at NOUN"]


def test_attention_by_content_is_zero_for_position_and_one_for_content():
    def measured(own, swapped):
        return figures("X", {"attention": own}, {"attention": swapped})

    corner = torch.eye(4)[[0] * 16]
    anywhere = torch.eye(4).repeat(4, 1), torch.eye(4).repeat_interleave(4, 0)  # every pair
    even = torch.full((16, 4), 0.25)
    assert measured(corner, corner) == {"Attention's peak": 1, "Attention by content": 0}
    assert measured(*anywhere) == {"Attention's peak": 1, "Attention by content": 1}
    assert measured(even, even) == {"Attention's peak": 0.25}


def test_the_guider_is_scored_with_either_video():
    def predicting(tags):
        return {"tag_probabilities": torch.eye(17)[[UNIVERSAL_TAGS.index(t) for t in tags.split()]]}

    assert figures("DET NOUN", predicting("DET NOUN"), predicting("DET ADJ")) == {
        "Guider's accuracy, the clip's video": 1,
        "Guider's accuracy, another clip's video": 0.5,
    }
