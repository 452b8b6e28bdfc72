from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import torch
from pycocoevalcap.cider.cider import Cider

from posvc.models.features import FeatureStreams
from posvc.models.folder.trained import read_weights
from posvc.search.beam import beam_search
from posvc.search.simple import ban_markers, greedy
from posvc.settings.training import ScheduledSampling
from posvc.text.vocabulary import BOS, EOS, Vocabulary
from posvc.training import objectives
from posvc.training.examples import Group, captions_of, tagged_splits
from tests.training.toy import ASGN, TRAINING, build_model, tag

MAX_WORDS = 5
CLIPS = ["cat-running-0", "dog-eating-1"]
SAMPLES = [
    *("a cat is running", "a dog", "a small cat is running"),
    *("dog eating", "the fox is", "a dog is eating"),
]


def objective_for(toy, stage, **changes):
    torch.manual_seed(0)
    vocabulary = Vocabulary.load(toy.folder / "vocabulary.json")
    model, features = (
        build_model(ASGN, (6, 9), len(vocabulary)),
        FeatureStreams(toy.features, "map"),
    )
    splits = tagged_splits(toy.corpus, toy.tagged, features, ["train", "val"])
    settings = replace(TRAINING, **changes)
    return objectives.OBJECTIVES[stage](model, settings, features, vocabulary, MAX_WORDS, *splits)


def coco_rewards(objective, clip, sentences):
    """Every training clip is scored along, since pycocoevalcap counts documents as it scores."""
    references = {
        name: [" ".join(caption.words) + " END" for caption in captions]
        for name, captions in objective.train.items()
    }
    row = list(references).index(clip)
    return np.array(
        [
            Cider().compute_score(references, {name: [f"{s} END"] for name in references})[1][row]
            for s in sentences
        ]
    )


def log_probability(objective, clip, words):
    """Of drawing `words`, one search step at a time."""
    decoder, total = objective.model.decoder(objective.features.videos([clip])), 0
    for previous, word in list(zip([BOS, *words], [*words, EOS], strict=True))[:MAX_WORDS]:
        allowed = ban_markers(decoder.step(torch.tensor([[previous]])).clone(), position=1)
        total += (allowed / objective.settings.temperature).log_softmax(-1)[0, 0, word]
    return total


@pytest.mark.parametrize(("baseline", "temperature"), [("greedy", 1.0), ("samples", 0.5)])
def test_the_self_critical_loss_weighs_each_sample_by_its_advantage(toy, baseline, temperature):
    objective = objective_for(toy, "scst", baseline=baseline, temperature=temperature)
    objective.set_training_mode()
    vocabulary = objective.vocabulary
    samples = [vocabulary.encode(sentence.split()) for sentence in SAMPLES]
    with mock.patch.object(objectives, "sample", return_value=samples):
        loss, _ = objective.loss([Group(clip, []) for clip in CLIPS], epoch=0)

    expected = 0
    for row, clip in enumerate(CLIPS):
        own = slice(3 * row, 3 * row + 3)
        rewards = coco_rewards(objective, clip, SAMPLES[own])
        (best,) = greedy(objective.model.decoder(objective.features.videos([clip])), MAX_WORDS)
        (greedy_reward,) = coco_rewards(objective, clip, [" ".join(vocabulary.decode(best))])
        for index, words in enumerate(samples[own]):
            others = np.delete(rewards, index).mean()
            to_beat = others if baseline == "samples" else greedy_reward
            expected -= (rewards[index] - to_beat) * log_probability(objective, clip, words)
    torch.testing.assert_close(loss * objective.usual_words, expected, rtol=1e-4, atol=1e-4)


def test_sampling_and_scoring_see_the_same_dropped_features(toy):
    objective = objective_for(toy, "scst", baseline="samples", feature_dropout=0.5)
    objective.set_training_mode()
    model = objective.model
    with (
        mock.patch.object(model, "decoder", wraps=model.decoder) as sampling,
        mock.patch.object(model, "word_logits", wraps=model.word_logits) as scoring,
    ):
        objective.loss([Group(clip, []) for clip in CLIPS], epoch=0)

    sampled, scored = (each.call_args.args[0].streams for each in (sampling, scoring))
    torch.testing.assert_close(sampled, scored, rtol=0, atol=0)
    for seen, whole in zip(sampled, objective.features.videos(CLIPS).streams, strict=True):
        kept = seen != 0
        assert 0.25 < kept.float().mean() < 0.75
        torch.testing.assert_close(seen[kept], 2 * whole[kept])


def test_validation_scores_the_captions_of_its_beam(toy, tmp_path):
    weights, scores = read_weights(toy.train(tmp_path, ASGN, "xe", max_epochs=3)), []
    for beam in (None, 4):
        objective = objective_for(toy, "xe", validation_beam=beam)
        objective.model.load_state_dict(weights)
        clips, model = list(objective.val), objective.model.eval()
        found = beam_search(model.decoder(objective.features.videos(clips)), beam or 1, MAX_WORDS)
        expected, _ = Cider().compute_score(
            {clip: [" ".join(c.words) for c in objective.val[clip]] for clip in clips},
            {
                clip: [" ".join(objective.vocabulary.decode(words))]
                for clip, words in zip(clips, found, strict=True)
            },
        )
        scores.append(objective.validate())
        assert scores[-1] == pytest.approx(100 * expected)
    assert scores[0] != scores[1]


def test_regrouping_captions_leaves_the_loss_as_it_was(toy):
    objective = objective_for(toy, "xe")
    objective.model.eval()
    grouped = [Group(clip, objective.examples.by_clip[clip]) for clip in CLIPS]
    alone = [[Group(group.clip, [example])] for group in grouped for example in group.examples]
    total = sum(objective.loss(batch, epoch=0)[0] for batch in alone)
    torch.testing.assert_close(objective.loss(grouped, epoch=0)[0], total)


def test_scheduled_sampling_starts_with_its_epoch(toy):
    objective = objective_for(toy, "xe", scheduled_sampling=ScheduledSampling(1, 1, 1.0, 1.0))
    objective.model.eval()
    batch = [Group(clip, objective.examples.by_clip[clip]) for clip in CLIPS]
    losses = [objective.loss(batch, epoch)[0].item() for epoch in range(3)]
    assert losses[0] == losses[1] != losses[2]


def test_label_smoothing_spreads_a_share_of_each_target_over_all_words(toy):
    objective = objective_for(toy, "xe", label_smoothing=0.2)
    batch = [Group(clip, objective.examples.by_clip[clip]) for clip in CLIPS]
    captions, model = captions_of(batch), objective.model.eval()
    log_probs = model.word_logits(objective.videos(batch), captions).log_softmax(-1)
    rows = zip(log_probs, captions.words[captions.mask], strict=True)
    expected = -sum(0.8 * row[word] + 0.2 * row.mean() for row, word in rows)
    torch.testing.assert_close(objective.loss(batch, 0)[0] * objective.usual_words, expected)


def test_captions_are_drawn_by_their_agreement_with_the_clips_others(toy):
    objective = objective_for(toy, "xe", agreement=2.0)
    said = ["a cat is running", "cat is running", "the fox is", "a small cat is running"]
    objective.train = {**objective.train, CLIPS[0]: list(map(tag, said))}
    references = {
        clip: [" ".join(caption.words) for caption in captions]
        for clip, captions in objective.train.items()
    }
    row = list(references).index(CLIPS[0])
    odds = np.array(
        [Cider().compute_score(references, {c: [s] for c in references})[1][row] for s in said]
    )
    expected = len(said) * odds**2 / (odds**2).sum()

    own = objective.examples.by_clip[CLIPS[0]]
    epochs = [objective.epoch_examples((0, epoch)).by_clip[CLIPS[0]] for epoch in range(200)]
    counts = np.array([[drawn.count(example) for example in own] for drawn in epochs])
    assert (abs(counts - expected) < 1).all()
    np.testing.assert_allclose(counts.mean(0), expected, atol=0.1)


def test_an_epoch_takes_so_many_different_captions_of_each_clip(toy):
    objective = objective_for(toy, "xe", epoch_captions=2)
    own = objective.examples.by_clip[CLIPS[0]]
    epochs = [objective.epoch_examples((0, epoch)).by_clip[CLIPS[0]] for epoch in range(30)]
    assert len(own) > 2
    assert {len(set(map(id, drawn))) for drawn in epochs} == {2}
    assert {id(each) for drawn in epochs for each in drawn} == set(map(id, own))
