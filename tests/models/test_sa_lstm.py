"""SA-LSTM against its equations, written out for one caption and one vector at a time."""

import numpy as np
import torch

from posvc.models.batch import Captions, Videos
from posvc.text.vocabulary import BOS, EOS
from tests.training.toy import SA_LSTM, build_model

WIDTHS, WORDS = (4, 3), 11
STEPS = [(5, 2), (3, 3), (1, 2)]  # of each clip's two streams
VIDEO_OF, SENTENCES = [0, 2, 1, 0], [[4, 9, 5], [6], [10, 10, 7, 8], [5, 4]]


def by_the_equations(model, clip, sentence):
    """The sentence's log-probability, and each word's attention weights."""
    p = model.state_dict(keep_vars=True)
    count, v = max(map(len, clip)), []
    for i in range(count):
        parts = []
        for stream, scale in zip(clip, model.streams.standardisers, strict=True):
            covering = int((i + 0.5) / count * len(stream))
            parts.append(scale(torch.tensor(stream[covering])[None, None])[0, 0])
        v.append(torch.cat(parts))
    h, c = torch.tanh(p["first_state.weight"] @ (sum(v) / count) + p["first_state.bias"]).chunk(2)
    total, attention = 0, []
    for before, word in zip([BOS, *sentence], [*sentence, EOS], strict=True):
        query = p["query.weight"] @ h + p["key.bias"]
        e = [p["score.weight"][0] @ torch.tanh(query + p["key.weight"] @ v_i) for v_i in v]
        alpha = [e_i.exp() / sum(e_j.exp() for e_j in e) for e_i in e]
        phi = sum(alpha_i * v_i for alpha_i, v_i in zip(alpha, v, strict=True))
        y = p["embed.weight"][before]
        gates = p["lstm.weight_ih"] @ torch.cat([phi, y]) + p["lstm.weight_hh"] @ h
        i, f, g, o = (gates + p["lstm.bias_ih"] + p["lstm.bias_hh"]).chunk(4)
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        h = o.sigmoid() * c.tanh()
        out = torch.tanh(p["readout.weight"] @ torch.cat([h, phi, y]) + p["readout.bias"])
        total += (p["classify.weight"] @ out + p["classify.bias"]).log_softmax(0)[word]
        attention.append(torch.stack(alpha))
    return total, torch.stack(attention)


def test_log_probabilities_attention_and_gradients_follow_the_equations():
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    clips = [
        [random.normal(3, 2, shape).astype("float32") for shape in zip(steps, WIDTHS, strict=True)]
        for steps in STEPS
    ]
    model = build_model(SA_LSTM, WIDTHS, WORDS)
    videos, captions = Videos.of(clips), Captions.of(VIDEO_OF, SENTENCES)
    model.encode(videos)  # in training mode, so that it has statistics to standardise by
    model.eval()

    found = model.word_log_probs(videos, captions).sum(1)
    pairs = zip(VIDEO_OF, SENTENCES, strict=True)
    totals, weights = zip(*(by_the_equations(model, clips[v], s) for v, s in pairs), strict=True)
    torch.testing.assert_close(found, torch.stack(totals))
    for traced, expected in zip(model.trace(videos, captions)["attention"], weights, strict=True):
        torch.testing.assert_close(traced[: len(expected), : expected.shape[1]], expected)
    torch.testing.assert_close(
        torch.autograd.grad(found.sum(), model.parameters()),
        torch.autograd.grad(sum(totals), model.parameters()),
    )


def test_padding_stays_out_of_the_statistics():
    short, long = np.full((1, 2), 4.0), np.full((3, 2), 8.0)
    model = build_model(SA_LSTM, [2], WORDS)
    model.encode(Videos.of([[short], [long]]))
    assert model.streams.standardisers[0].mean.tolist() == [7, 7]
