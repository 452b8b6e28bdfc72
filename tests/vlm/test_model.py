"""The shared pass and the search, against transformers' own forward pass from pixels."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers as tf
from peft import LoraConfig, inject_adapter_in_model
from torch.nn.functional import cross_entropy

from posvc.backbones.load import load_backbone
from posvc.backbones.runner import ClipFrames, extract
from posvc.backbones.weights import find_weights
from posvc.errors import PosvcError
from posvc.models.batch import Captions, Videos
from posvc.models.vlm.answer import EMPTY_PENALTY
from posvc.models.vlm.layout import Input, Tree
from posvc.models.vlm.planner import END, TagCounts
from posvc.search.simple import greedy
from posvc.settings.load import load_config, load_studies
from posvc.text.tagsets import COARSE_TAGS
from posvc.text.vocabulary import EOS
from tests.vlm.tiny import SETTINGS, WIDTH, build, save_checkpoint

RANDOM = np.random.default_rng(0)
CLIPS = [RANDOM.integers(0, 256, (count, 40, 56, 3), np.uint8) for count in (3, 2)]
VIDEOS = Videos.of([[RANDOM.normal(0, 0.3, (count, WIDTH))] for count in (3, 2)])
CAPTIONS = [
    (0, "a cat is running"),
    (1, "a fox is sleeping"),
    (0, "a cat is eating"),
    (0, "a cat"),
    (1, "the dog"),
    (0, "a cat is running"),
]
ART, NOUN, VERB, ADJ = map(COARSE_TAGS.index, ("ART", "NOUN", "VERB", "ADJ"))


def tower_features(backbone):
    clips = [ClipFrames("", len(c), lambda indices, c=c: c[list(indices)]) for c in CLIPS]
    found = extract(load_backbone(backbone, "float32"), clips, steps=3, grid=2)
    return Videos.of([[each.sequence] for each in found])


def library_inputs(folder, frames, answer):
    processor = tf.AutoProcessor.from_pretrained(folder)
    text = f"User:{'<image>' * len(frames)}Say it.<end_of_utterance>\nAssistant: It shows{answer}"
    whole = {"do_image_splitting": False, "do_resize": False}
    return processor(text=text, images=[list(frames)], return_tensors="pt", **whole)


@pytest.mark.parametrize(("kind", "tied"), [("SmolVLM", False), ("Idefics3", True)])
def test_shared_passes_give_the_loss_and_gradients_of_one_caption_at_a_time(kind, tied, tmp_path):
    backbone = save_checkpoint(tmp_path, kind, tied)
    model, vocabulary = build(backbone)
    ids = [vocabulary.encode(text.split()) for _, text in CAPTIONS]
    captions = Captions.of([row for row, _ in CAPTIONS], ids)
    losses = -model.word_log_probs(tower_features(backbone), captions).sum(1)
    losses.sum().backward()

    reference = tf.AutoModelForImageTextToText.from_pretrained(tmp_path).eval()
    lora = LoraConfig(r=SETTINGS.rank, lora_alpha=SETTINGS.rank, target_modules="all-linear")
    layers = inject_adapter_in_model(lora, reference.model.text_model)
    ours = {k: v for k, v in model.language.layers.named_parameters() if "lora" in k}
    layers.load_state_dict(ours, strict=False)
    for (row, text), loss in zip(CAPTIONS, losses, strict=True):
        inputs = library_inputs(tmp_path, CLIPS[row], f" {text}<end_of_utterance>")
        labels = inputs["input_ids"].clone()
        labels[:, : library_inputs(tmp_path, CLIPS[row], "")["input_ids"].shape[1]] = -100
        alone = reference(**inputs, labels=labels).loss * (labels != -100).sum()
        alone.backward()
        torch.testing.assert_close(loss, alone, rtol=1e-5, atol=1e-4)
    theirs = dict(layers.named_parameters())
    assert len(ours) == 2 * 7 * 2
    for name, parameter in ours.items():
        torch.testing.assert_close(parameter.grad, theirs[name].grad, rtol=1e-3, atol=1e-3)


def test_a_smaller_frame_fills_the_grid_that_the_connector_was_trained_on(backbone):
    small = load_backbone(replace(backbone, size=16), "float32")
    pixels = small.preprocess(CLIPS[0])[None]
    assert pixels.shape == (1, 3, 16, 16)
    patches = small.tower(pixel_values=pixels).last_hidden_state[0]  # 2 x 2, and so is the output
    expected = small.connector.modality_projection(patches.repeat(1, 4))
    torch.testing.assert_close(small(pixels).vectors[0, 0], expected.ravel())


def test_a_prompt_and_shared_first_words_stand_once_in_a_row():
    tree = Tree([7, 8])
    paths = [[4, 5, 6], [4, 5], [4, 9], [5]]
    columns = [tree.add(map(Input, path)) for path in paths]
    assert columns == [[1, 2, 3, 4], [1, 2, 3], [1, 2, 5], [1, 6]]
    assert tree.parents == [-1, 0, 1, 2, 3, 2, 1]


def test_zero_shot_writes_what_generate_does_up_to_the_end_of_a_sentence(backbone):
    model, vocabulary = build(backbone, tuning="none")
    assert not model.state_dict()
    model.settings = replace(model.settings, tuning="lora")  # the checkpoint's plain probabilities
    videos = tower_features(backbone)
    reference = tf.AutoModelForImageTextToText.from_pretrained(backbone.weights)
    markers = vocabulary.tokens.order[:4]
    for frames, ids in zip(CLIPS, greedy(model.decoder(videos), 6), strict=True):
        inputs = library_inputs(backbone.weights, frames, "")
        written = reference.generate(**inputs, max_new_tokens=6, suppress_tokens=markers)
        assert [vocabulary.tokens.order[i] for i in ids] == written[0, -6:].tolist()

    plain = model.word_logits(videos, Captions.of([0, 1], [[], []])).softmax(-1)
    model.settings = replace(model.settings, tuning="none")
    ended = model.word_logits(videos, Captions.of([0, 1], [[], []])).softmax(-1)
    ends = [vocabulary.tokens.encode(text)[0] for text in (".", "!", "?", "\n", "<video>")]
    torch.testing.assert_close(ended[..., EOS], plain[..., [EOS, *ends]].sum(-1))
    assert not ended[..., ends].any()


def test_brevity_ends_a_sentence_only_where_its_end_is_likely_enough(backbone):
    model, vocabulary = build(backbone, tuning="none", brevity=50)
    (stop,), (word,) = map(vocabulary.tokens.encode, [".", " cat"])
    odds = torch.zeros(2, len(vocabulary))
    odds[:, word], odds[:, stop] = torch.tensor([49.0, 51.0]), 1
    ended = model.answer.one_sentence(odds.log()).exp()
    torch.testing.assert_close(ended[:, [EOS, word]], torch.tensor([[50.0, 49], [1, 51]]))


@pytest.mark.parametrize("templates", [None, [[ART, ADJ, NOUN, VERB], [NOUN]]])
def test_branching_search_sees_the_probabilities_that_training_does(backbone, templates):
    model, vocabulary = build(backbone)
    decoder, rows = model.decoder(VIDEOS, templates), [0, 1]
    pool = torch.tensor(vocabulary.encode(["a", "fox", "is", "sleeping"]))
    previous, histories = decoder.start, [[[]], [[]]]
    torch.manual_seed(0)
    for position, width in enumerate([3, 2, 4, 3, 3, 1]):
        log_probs = decoder.step(previous)
        flat = [(row, ids) for row, each in zip(rows, histories, strict=True) for ids in each]
        tags = templates and [[*templates[row], END] for row, _ in flat]
        captions = Captions.of(*zip(*flat, strict=True), tags)
        taught = model.word_logits(VIDEOS, captions).log_softmax(-1)[position :: position + 1]
        taught[[not vocabulary.decode(ids) for _, ids in flat], EOS] -= EMPTY_PENALTY
        torch.testing.assert_close(log_probs.flatten(0, 1), taught, atol=1e-4, rtol=1e-4)

        parents = torch.randint(previous.shape[1], (len(rows), width))
        previous = pool[torch.randint(len(pool), parents.shape)]
        decoder.branch(parents)
        histories = [
            [[*each[parent], new] for parent, new in zip(chosen, news, strict=True)]
            for each, chosen, news in zip(
                histories, parents.tolist(), previous.tolist(), strict=True
            )
        ]
        if position == 2:
            order = [1, 0, 1]
            decoder.select(torch.tensor(order))
            rows, previous, histories = order, previous[order], [histories[i] for i in order]


def test_bfloat16_gives_nearly_the_same_loss_and_trains_in_float32(backbone, monkeypatch):
    monkeypatch.setattr("posvc.models.vlm.language.precision_problem", lambda precision: None)
    losses = []
    for precision in "float32", "auto":
        model, vocabulary = build(backbone, precision=precision)
        captions = Captions.of([0, 1], [vocabulary.encode(["a", "fox"])] * 2)
        losses.append(cross_entropy(model.word_logits(VIDEOS, captions), captions.words.ravel()))
    assert model.language.head.dtype == torch.bfloat16
    assert {weight.dtype for weight in model.state_dict().values()} == {torch.float32}
    assert losses[0] != losses[1]
    torch.testing.assert_close(*losses, rtol=0.02, atol=0)


def test_any_words_come_back_and_written_text_becomes_such_words(backbone):
    _, vocabulary = build(backbone, tuning="none")
    words = ["a", "café", "'s", "t-shirt", "is", "n't", "3.5", "犬"]
    assert vocabulary.decode([*vocabulary.encode(words), EOS, 50]) == words
    written = vocabulary.tokens.encode(" A Dog's ball, <video>red\x1b")
    assert vocabulary.decode(written) == ["a", "dog", "'s", "ball", "red"]


def test_a_word_that_training_lacks_is_not_called_a_noun(backbone):
    _, vocabulary = build(backbone, tuning="none")
    vocabulary = replace(vocabulary, tag_counts={"talks": {"VERB": 2, "NOUN": 1}})
    tags = map(vocabulary.usual_tag, ["the", "fluffy", "hamster", "talks", "quickly"])
    assert list(tags) == ["ART", "ADJ", "NOUN", "VERB", "ADV"]


def test_a_template_goes_on_as_most_training_captions_did():
    planner = TagCounts()
    planner.add([[ART, NOUN, VERB]] * 3 + [[ART, ADJ, NOUN, VERB, VERB]] * 2)
    assert planner.complete([]) == [ART, NOUN, VERB]
    assert planner.complete([ART, ADJ]) == [ART, ADJ, NOUN, VERB, VERB]
    assert planner.complete([ADJ])[:3] == [ADJ, NOUN, VERB]  # which no caption began with


def test_a_missing_package_is_named_before_any_features(backbone, monkeypatch):
    monkeypatch.setattr("posvc.backbones.vision_tower.find_spec", lambda name: name != "peft")
    with pytest.raises(PosvcError, match=r"pip install peft$"):
        find_weights(backbone)


def test_a_wrong_size_prompt_or_folder_is_refused(backbone, tmp_path):
    with pytest.raises(PosvcError, match="multiple of 8, up to 32"):
        load_backbone(replace(backbone, size=20), "float32")
    with pytest.raises(PosvcError, match="Remove <image> from"):
        build(backbone, prompt="What is in <image>?")[0].decoder(VIDEOS)
    shutil.copytree(backbone.weights, tmp_path / "copy", ignore=shutil.ignore_patterns("chat_*"))
    with pytest.raises(PosvcError, match="lacks a chat template"):
        build(replace(backbone, weights=str(tmp_path / "copy")))


@pytest.mark.parametrize(
    ("streams", "message"),
    [(["content"], "type vision_tower"), (["smolvlm2", "motion"], "reads one stream")],
)
def test_other_streams_are_refused_before_any_job(streams, message):
    with pytest.raises(PosvcError, match=message):
        load_studies(load_config({"experiment_definitions": {"vlm": {"streams": streams}}}))
