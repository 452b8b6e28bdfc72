"""ASGN against the paper's equations, written out for one caption at a time."""

from dataclasses import replace

import pytest
import torch
from torch.nn.functional import conv2d

from posvc.models.asgn.model import Asgn
from posvc.models.batch import Captions
from posvc.text.tagsets import UNIVERSAL_TAGS
from posvc.text.vocabulary import BOS
from tests.asgn.tiny import CAPTIONS, FULL, ROWS, VIDEO_OF, WORDS, tiny_model, tiny_videos

LOOSE = {"atol": 1e-5, "rtol": 1e-5}  # Search runs its softmax in float32.


def module_outputs(encoder, streams, normalised=True):
    """v_1 ... v_17 of one video, each (N_c, m), by 17 separate residual blocks."""
    scaled = [
        scale(stream.flatten(1).T[None])[0].T.reshape(stream.shape)
        for scale, stream in zip(encoder.standardisers, streams, strict=True)
    ]
    video = torch.cat(scaled)

    def convolve(layer, tag, image):
        weight, bias = layer.weight.chunk(17)[tag], layer.bias.chunk(17)[tag]
        weight = weight if weight.ndim == 4 else weight[:, :, None, None]
        return conv2d(image, weight, bias, padding=weight.shape[-1] // 2)

    outputs = []
    for tag in range(17):
        branch = convolve(encoder.reduce, tag, video).relu()
        branch = convolve(encoder.expand, tag, convolve(encoder.convolve, tag, branch).relu())
        summed = convolve(encoder.shortcut, tag, video) + branch
        normal = (summed - summed.mean()) / (summed.var(correction=0) + 1e-5).sqrt()
        outputs.append((normal if normalised else summed).relu().flatten(1))
    return outputs


def lstm(inputs, state, input_weight, hidden_weight, *biases):
    i, f, g, o = (input_weight @ inputs + hidden_weight @ state[0] + sum(biases)).chunk(4)
    memory = f.sigmoid() * state[1] + i.sigmoid() * g.tanh()
    return o.sigmoid() * memory.tanh(), memory


def noun_verb_gate(v, p, alpha, supervision):
    reference = torch.stack([v[UNIVERSAL_TAGS.index(tag)] for tag in supervision]).mean()
    visual = sum(p[i] * ((v[i] @ alpha).mean() >= reference) for i in range(17))  # Eq. 5
    return 1 / (1 + torch.exp(-torch.log(visual / (1 - visual).clamp_min(0))))  # Eq. 6


def glimpse(settings, attention, v, p, word, state):
    guided = torch.cat([v[i] * p[i] for i in range(17)])  # Eq. 3
    if settings.attention == "none":
        return guided.mean(1), {}
    query = attention.query.weight @ state[0]
    z = torch.tanh(attention.key.weight @ guided + (attention.key.bias + query)[:, None])
    scores = attention.score.weight[0] @ z
    alpha = scores.softmax(0)  # Eq. 4
    if settings.attention == "pos":
        beta = noun_verb_gate(v, p, alpha, settings.supervision)
        if settings.sentinel == "tags":
            beta = sum(p[UNIVERSAL_TAGS.index(tag)] for tag in settings.supervision)
        return beta * (guided @ alpha), {"attention": alpha, "sentinel_gate": beta}  # Eq. 7
    # Lu et al., Eq. 9-12.
    sentinel = attention.sentinel_gate(torch.cat([word, state[0]])).sigmoid() * state[1].tanh()
    own = torch.tanh(attention.sentinel_key.weight @ sentinel + attention.key.bias + query)
    beta = torch.cat([scores, attention.score.weight @ own]).softmax(0)[-1]
    mixed = beta * attention.sentinel_value(sentinel) + (1 - beta) * (guided @ alpha)
    return mixed, {"attention": alpha, "sentinel_gate": 1 - beta}


def by_the_paper(model: Asgn, settings, streams, words):
    """For each position of one caption, the word logits and the traced signals."""
    v = module_outputs(model.encoder, streams)
    describer, guider = model.describer, model.guider
    zero = torch.zeros(settings.hidden_size, dtype=torch.float64)
    tag_state = word_state = state = (zero, zero)
    if settings.first_state == "video":
        memory = describer.overview(torch.cat(v).mean(1))
        state = (memory.tanh(), memory)
    video_weight, hidden_weight = describer.video_gates.weight.tensor_split([-len(zero)], 1)
    weights = torch.cat([describer.word_gates.weight, video_weight], 1), hidden_weight
    if settings.guider:
        mean = torch.stack(module_outputs(guider.encoder, streams)).mean((0, 2))
    for previous in [BOS, *words]:
        p, signals = torch.full((17,), 1 / 17, dtype=torch.float64), {}
        if settings.guider:
            inputs = torch.cat([guider.embed.weight[previous], mean])
            tag_state = lstm(inputs, tag_state, *guider.lstm.parameters())  # Eq. 1
            p = signals["tag_probabilities"] = guider.classify(tag_state[0]).softmax(0)
        word_state = lstm(model.embed.weight[previous], word_state, *model.word_lstm.parameters())
        seen, attended = glimpse(settings, describer.attention, v, p, word_state[0], state)
        inputs = torch.cat([word_state[0], seen])
        state = lstm(inputs, state, *weights, describer.word_gates.bias)  # Eq. 8
        yield {"logits": model.classify(state[0]), **signals, **attended}


def expected_signals(model, settings, videos):
    steps = [
        step
        for row, words in zip(VIDEO_OF, WORDS, strict=True)
        for step in by_the_paper(model, settings, [s[row] for s in videos.streams], words)
    ]
    return {name: torch.stack([step[name] for step in steps]) for name in steps[0]}


@pytest.mark.parametrize("row", ROWS)
def test_logits_traces_and_gradients_follow_the_equations(row):
    model, videos = tiny_model(ROWS[row]), tiny_videos()
    weights = list(model.begin_stage("xe"))
    expected = expected_signals(model, ROWS[row], videos)
    found = {name: rows[CAPTIONS.mask] for name, rows in model.trace(videos, CAPTIONS).items()}
    del found["module_activations"]
    found["logits"] = model.word_logits(videos, CAPTIONS)
    torch.testing.assert_close(found, expected)

    targets = CAPTIONS.words[CAPTIONS.mask]
    losses = [torch.nn.functional.cross_entropy(s["logits"], targets) for s in (found, expected)]
    torch.testing.assert_close(*(torch.autograd.grad(loss, weights) for loss in losses))


def test_with_no_norm_a_module_is_a_plain_residual_block():
    encoder, videos = tiny_model(replace(FULL, module_norm="none")).encoder, tiny_videos()
    expected = module_outputs(encoder, [stream[0] for stream in videos.streams], normalised=False)
    torch.testing.assert_close(encoder(videos)[0].permute(1, 2, 0), torch.stack(expected))


def test_the_pos_stage_learns_the_tags_that_guide():
    model, videos = tiny_model(ROWS["+LNA"]), tiny_videos()
    expected = expected_signals(model, ROWS["+LNA"], videos)["tag_probabilities"]
    torch.testing.assert_close(model.tag_logits(videos, CAPTIONS).softmax(-1), expected)
    likeliest = expected.argmax(-1).split(CAPTIONS.lengths.tolist())
    assert model.predicted_tags(videos, CAPTIONS) == [tags[:-1].tolist() for tags in likeliest]


@pytest.mark.parametrize("row", ["ASGN", "+L", "+LA", "+LNA", "tag sentinel"])
@torch.no_grad()
def test_search_steps_agree_with_teacher_forcing(row):
    model, videos = tiny_model(ROWS[row]), tiny_videos()
    words = torch.tensor([[[4, 5, 6], [7, 7, 4]], [[8, 4, 5], [5, 6, 9]]])  # (V, K, L)
    captions = Captions.of([2, 2, 0, 0], words.flatten(0, 1).tolist())
    decoder = model.decoder(videos)
    decoder.select(torch.tensor([2, 0]))
    decoder.branch(torch.zeros(2, 2, dtype=torch.long))
    steps = [decoder.step(each) for each in captions.previous.view(2, 2, -1).unbind(-1)]
    expected = model.word_logits(videos, captions).log_softmax(-1)
    torch.testing.assert_close(torch.stack(steps, 2).flatten(0, 2).double(), expected, **LOOSE)


def test_scheduled_sampling_replaces_inputs_with_the_models_own_words():
    model, videos = tiny_model(ROWS["+LNA"]), tiny_videos()
    model.classify.bias.data[7] = 100  # It always says word 7.
    own = Captions.of(VIDEO_OF, [[7] * len(words) for words in WORDS])
    sampled = model.word_logits(videos, CAPTIONS, sampling=1.0)
    torch.testing.assert_close(sampled, model.word_logits(videos, own))
    assert not torch.allclose(sampled, model.word_logits(videos, CAPTIONS))
