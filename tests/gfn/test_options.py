"""The authors' further dropout, tied embeddings and shortcuts."""

from dataclasses import replace
from unittest import mock

import pytest
import torch
from torch.testing import assert_close

from posvc.models.batch import Videos
from posvc.models.gfn.description import TIED_GAIN
from posvc.models.gfn.pos import END
from posvc.text.vocabulary import BOS
from tests.gfn.equations import Equations
from tests.gfn.tiny import ROWS, SENTENCES, SETTINGS, TAGS, make_captions, make_clips, make_model

CLIPS = make_clips()
VIDEOS = Videos.of(CLIPS)
TOLERANCE = {"atol": 1e-4, "rtol": 1e-4}


def drop_first_channels(x, rate, training=True, inplace=False):
    """Dropout with a known mask."""
    return x * (torch.arange(x.shape[-1]) >= rate * x.shape[-1]) / (1 - rate) if training else x


class WithDropout(Equations):
    def __init__(self, model, gate_dropout=0, state_dropout=0):
        super().__init__(model)
        self.on_gates, self.on_states = gate_dropout, state_dropout

    def gating(self, name, x, y):
        gate = self.affine(f"{name}.gate", x).clamp(min=0)
        return drop_first_channels(gate, self.on_gates) * y + y

    def lstm(self, name, x, h, z, layer=""):
        h, z = super().lstm(name, x, h, z, layer)
        return drop_first_channels(h, 0 if "encoder" in name else self.on_states), z


@pytest.mark.parametrize("rate", [{"gate_dropout": 0.3}, {"state_dropout": 0.4}])
def test_dropout_falls_on_the_gates_or_on_the_states_that_are_carried_on(rate):
    model = make_model(dropout=0.0, feature_dropout=0.0, **rate).train()
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm1d):
            module.eval().train = lambda mode: None  # The equations use the stored statistics.
    equations = WithDropout(model, **rate)
    with mock.patch("torch.nn.functional.dropout", drop_first_channels):
        tags = model.tag_logits(VIDEOS, make_captions()).log_softmax(-1)
        words = model.word_logits(VIDEOS, make_captions()).log_softmax(-1)
    clips = [CLIPS[row] for row in ROWS]
    expected = [equations.pos(clip, [*own, END])[1] for clip, own in zip(clips, TAGS, strict=True)]
    assert_close(tags, torch.cat(expected), **TOLERANCE)
    expected = [
        equations.describe(clip, own, equations.pos(clip)[2])[0]
        for clip, own in zip(clips, SENTENCES, strict=True)
    ]
    assert_close(words, torch.cat(expected), **TOLERANCE)


def test_outside_training_that_dropout_changes_nothing():
    models = make_model(), make_model(gate_dropout=0.5, state_dropout=0.5)
    assert torch.equal(*(model.word_logits(VIDEOS, make_captions()) for model in models))


class WithShortcuts(Equations):
    def lstm(self, name, x, h, z, layer=""):
        h, z = super().lstm(name, x, h, z, layer)
        self.seen.setdefault(name, []).append((x, h))
        return h, z

    def temporal(self, name, vectors, steps):
        self.seen = {}
        super().temporal(name, vectors, steps)
        return [x + h for x, h in self.seen[f"{name}.lstm"]]

    def describe(self, clip, words, psi):
        xs = self.fused("encoder", clip)
        mean = sum(xs) / len(xs)
        h1, z1, h2, z2 = self.affine("description.first_state", mean).chunk(4)
        to_word, to_output = self.affine("description.gist", mean).split([6, 8])
        log_probs = []
        for previous in [BOS, *words]:
            x = self.weights["description.embed.weight"][previous] + to_word
            x = torch.cat([x, self.gating("description.gating", x, psi)])
            phi, _ = self.attend("description.second", xs, torch.cat([h1, h2]))
            h1, z1 = self.lstm("description.first", x, h1, z1, "_l0")
            h2, z2 = self.lstm("description.second.cell", torch.cat([h1, phi]), h2, z2)
            log_probs.append(self.affine("description.output", h2 + h1 + to_output).log_softmax(0))
        return torch.stack(log_probs)


def test_shortcuts_follow_their_equations_in_training_and_in_search():
    model, captions = make_model(shortcuts=True), make_captions()
    equations = WithShortcuts(model)
    ours = model.word_logits(VIDEOS, captions).log_softmax(-1).split(captions.lengths.tolist())
    for row, words, forced in zip(ROWS, SENTENCES, ours, strict=True):
        expected = equations.describe(CLIPS[row], words, equations.pos(CLIPS[row])[2])
        decoder = model.decoder(VIDEOS)
        decoder.select(torch.tensor([row]))
        stepped = torch.cat([decoder.step(torch.tensor([[word]]))[0] for word in [BOS, *words]])
        assert_close([forced, stepped], [expected, expected], atol=1e-3, rtol=1e-3)


def test_the_pos_stage_is_the_generator_that_the_captioner_runs():
    settings = replace(SETTINGS, shortcuts=True, embedding_size=8, tied_embeddings=True)
    first, second = make_model(**vars(settings.pos_stage())), make_model(**vars(settings))
    second.load_pos_stage(first.state_dict())
    assert torch.equal(*(model.tag_logits(VIDEOS, make_captions()) for model in (first, second)))


def test_tied_embeddings_are_the_output_layers_weights():
    tied, apart = make_model(embedding_size=8, tied_embeddings=True), make_model(embedding_size=8)
    shared = tied.description.output.weight
    apart.load_state_dict({**tied.state_dict(), "description.embed.weight": TIED_GAIN * shared})
    losses = [model.word_log_probs(VIDEOS, make_captions()).sum() for model in (tied, apart)]
    assert_close(*losses)
    sum(losses).backward()
    embed, output = apart.description.embed.weight, apart.description.output.weight
    assert_close(shared.grad, TIED_GAIN * embed.grad + output.grad, **TOLERANCE)


def test_tied_embeddings_need_equal_sizes_but_not_in_the_pos_stage():
    with pytest.raises(ValueError, match="embedding_size to equal hidden_size"):
        replace(SETTINGS, tied_embeddings=True)
    apart = replace(SETTINGS, embedding_size=8)
    assert replace(apart, tied_embeddings=True).pos_stage() == apart.pos_stage()


def test_the_feature_shortcut_adds_a_linear_map_of_the_standardised_streams():
    model, plain = make_model(feature_shortcut=True), make_model()
    plain.load_state_dict(model.state_dict(), strict=False)
    joined, mask = model.encoder.joined(VIDEOS)
    weight, bias = model.encoder.shortcut.weight, model.encoder.shortcut.bias
    expected = 9 * joined @ weight.T / joined.shape[-1] ** 0.5 + bias
    added = model.encoder(VIDEOS)[0] - plain.encoder(VIDEOS)[0]
    assert_close(added[mask], expected[mask], **TOLERANCE)
