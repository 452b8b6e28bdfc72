"""What the contract of all families leaves out: the priors, the templates and the layers."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from posvc.models.batch import Captions, Videos
from posvc.models.interface import TrainingClips
from posvc.models.transformer.layer import Layer
from posvc.models.transformer.planner import END
from posvc.text.vocabulary import Vocabulary
from tests.training.toy import FORMS, NOUNS, TRANSFORMER, VERBS, build_model, tag

RANDOM = np.random.default_rng(0)
VIDEOS = Videos.of([[RANDOM.normal(size=(2, 5))] for _ in range(9)])
CAPTIONS = [[tag(form.format(n, v)) for form in FORMS[: len(v) - 4]] for n in NOUNS for v in VERBS]
VOCABULARY = Vocabulary.from_captions((c for each in CAPTIONS for c in each), 1)
USES = np.array(
    [[np.mean([c.words.count(w) for c in each]) for w in VOCABULARY.words] for each in CAPTIONS]
)


def studied(captions=CAPTIONS):
    torch.manual_seed(0)
    model = build_model(TRANSFORMER, (5,), len(VOCABULARY)).eval()
    for parameter in model.parameters():
        parameter.data.normal_(std=0.3)
    model.study(TrainingClips(iter([VIDEOS]), captions, VOCABULARY, []))
    return model


def test_a_training_clips_priors_equal_those_of_the_other_clips_alone():
    prior = studied().prior
    own, others = prior.keys[0].numpy(), prior.keys[1:].numpy()
    near = np.argsort(-others @ own)[: TRANSFORMER.neighbours]
    weights = np.exp(others[near] @ own / TRANSFORMER.temperature)
    mean, gram = USES[1:].mean(0), others.T @ others + TRANSFORMER.ridge * np.eye(5)
    regressed = mean + own @ np.linalg.solve(gram, others.T @ (USES[1:] - mean))
    expected = [np.average(USES[1:][near], 0, weights), regressed.clip(0)]
    np.testing.assert_allclose(prior(VIDEOS)[0][0], expected, atol=1e-5)


def test_feature_dropout_does_not_show_a_clip_its_own_captions():
    prior, dropped = studied().prior, (nn.functional.dropout(VIDEOS.streams[0], 0.2),)
    thinned = replace(VIDEOS, streams=dropped, original=VIDEOS)
    torch.testing.assert_close(prior(thinned), prior(VIDEOS))


@torch.no_grad()
def test_a_layer_equals_pytorchs_over_the_videos_tokens_and_the_words():
    torch.manual_seed(0)
    ours, theirs = Layer(8, 2, 0.0), nn.TransformerEncoderLayer(8, 2, 16, 0.0, norm_first=True)
    attention = theirs.self_attn
    ours.project[1].weight, ours.project[1].bias = attention.in_proj_weight, attention.in_proj_bias
    ours.merge, ours.feed[1], ours.feed[3] = attention.out_proj, theirs.linear1, theirs.linear2
    tokens, words = torch.randn(7, 8).split([3, 4])
    expected = theirs(torch.cat([tokens, words]), torch.ones(7, 7).triu(1).bool())[3:]
    video, real = ours.project(tokens)[None, :, 8:], torch.ones(1, 4).bool()
    torch.testing.assert_close(ours(words, real, video, torch.ones(1, 3).bool()), expected)


@torch.no_grad()
def test_search_under_a_template_sees_the_probabilities_that_training_does():
    model, templates = studied(), [[7, 1, 0, 0, 6, 1], [1, 0]]
    words = [[4, 5, 6, 7, 8, 9], [9, 4]]
    captions = Captions.of([0, 1], words, [[*each, END] for each in templates])
    decoder = model.decoder(VIDEOS, templates + [[1]] * 7)
    decoder.select(captions.video)
    stepwise = torch.cat([decoder.step(each) for each in captions.previous.split(1, 1)], 1)
    taught = model.word_logits(VIDEOS, captions).log_softmax(-1)
    torch.testing.assert_close(stepwise[captions.mask], taught, atol=1e-5, rtol=1e-5)


@torch.no_grad()
def test_a_template_goes_on_from_its_prefix_by_the_likeliest_tags():
    model, prefixes = studied(), [[7, 2], [], [1] * 30] * 3
    for video, plan in enumerate(model.complete(VIDEOS, prefixes)):
        given = len(prefixes[video])
        logits = model.tag_logits(VIDEOS, Captions.of([video], [plan], [[*plan, END]]))
        assert plan and plan[:given] == prefixes[video]
        assert logits.argmax(1).tolist()[max(given, 1) : len(plan)] == plan[max(given, 1) :]


def test_heads_must_divide_the_width():
    with pytest.raises(ValueError, match="multiple of heads"):
        replace(TRANSFORMER, heads=5)
