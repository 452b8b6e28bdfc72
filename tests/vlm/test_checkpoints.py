"""Published checkpoints of any architecture, against the fast path and transformers' `generate`."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers as tf
from PIL import Image
from typer.testing import CliRunner

from posvc.backbones.load import load_backbone
from posvc.backbones.runner import ClipFrames, extract
from posvc.backbones.vision_tower_frames import KeptFrames, frame_of
from posvc.cli import app
from posvc.errors import PosvcError
from posvc.inference.captioner import Captioner
from posvc.inference.captions import caption_split, caption_videos
from posvc.inference.default_model import is_checkpoint, untrained_experiment
from posvc.models.batch import Videos
from posvc.models.family import Pretrained
from posvc.models.folder.manifest import publish
from posvc.models.folder.trained import read_weights
from posvc.models.vlm.whole import WholeVlm
from posvc.search.simple import greedy
from posvc.settings.families import BUILT_IN
from posvc.settings.search import SearchSettings
from posvc.settings.video import FeatureRecipe, FrameRequest
from posvc.store.features import write_feature_set
from posvc.training.run import train
from tests.training.toy import TRAINING, make_toy
from tests.vlm.tiny import SETTINGS, build, save_checkpoint, save_other

RANDOM = np.random.default_rng(0)
CLIPS = [RANDOM.integers(0, 256, shape, np.uint8) for shape in [(2, 40, 56, 3), (1, 64, 24, 3)]]


@pytest.fixture(scope="module", params=["Llava", "Qwen2VL"])
def other(request, tmp_path_factory):
    return save_other(tmp_path_factory.mktemp("other"), request.param)


@pytest.fixture(scope="module")
def llava(tmp_path_factory):
    return save_other(tmp_path_factory.mktemp("llava"), "Llava")


def encoded(backbone):
    clips = [ClipFrames("", len(c), lambda indices, c=c: c[list(indices)]) for c in CLIPS]
    return Videos.of([[each.sequence] for each in extract(backbone, clips, steps=2, grid=1)])


@pytest.mark.parametrize(
    ("kind", "changes"),
    [("SmolVLM", {}), ("Idefics3", {"lead_in": "", "brevity": 3})],
)
def test_the_fast_path_and_the_whole_network_agree(kind, changes, tmp_path):
    backbone = save_checkpoint(tmp_path, kind)
    fast, vocabulary = build(backbone, tuning="none", **changes)
    whole = WholeVlm(fast.settings, Pretrained(backbone, tmp_path)).eval()
    tokens = encoded(load_backbone(backbone, "float32"))
    frames = encoded(KeptFrames(replace(backbone, size=40), tmp_path))
    for search, asked in [
        (SearchSettings(1, 8), {}),
        (SearchSettings(3, 5), {"n_best": 3}),
        (SearchSettings(2, 4), {"include": [["cat"]]}),
        (SearchSettings(1, 4, "consensus", samples=4), {}),
    ]:
        ours = caption_videos([fast], vocabulary, tokens, search, **asked)
        theirs = caption_videos([whole], vocabulary, frames, search, **asked)
        assert ours == theirs
        scores = ([each.score for found in side for each in found] for side in (ours, theirs))
        np.testing.assert_allclose(*scores, atol=1e-3)


def test_another_architecture_writes_what_generate_does(other):
    model, vocabulary = build(other, tuning="none")
    special = torch.tensor([not text for text in vocabulary.tokens.texts])
    model.answer.one_sentence = lambda logits: logits.masked_fill(special, -torch.inf)
    written = greedy(model.decoder(encoded(load_backbone(other, "float32"))), 8)
    processor = tf.AutoProcessor.from_pretrained(other.weights)
    reference = tf.AutoModelForImageTextToText.from_pretrained(other.weights)
    spare = range(len(processor.tokenizer), reference.config.text_config.vocab_size)
    unsaid = [*processor.tokenizer.added_tokens_decoder, *spare]
    for frames, ids in zip(CLIPS, written, strict=True):
        content = [*[{"type": "image"}] * len(frames), {"type": "text", "text": "Say it."}]
        text = processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        inputs = processor(text=f"{text} It shows", images=list(frames), return_tensors="pt")
        expected = reference.generate(**inputs, max_new_tokens=8, suppress_tokens=unsaid)
        assert [vocabulary.tokens.order[i] for i in ids] == expected[0, -8:].tolist()


def test_a_bare_space_ends_no_sentence(llava):
    model, vocabulary = build(llava, tuning="none")
    ends = {vocabulary.tokens.texts[i] for i in model.answer.ends}
    assert " " in vocabulary.tokens.texts
    assert {"", ".", "?"} <= ends and " " not in ends


def test_a_frame_is_kept_exactly_and_shrunk_only_past_what_the_tower_reads(llava):
    kept = load_backbone(replace(llava, size=None), "float32")
    small, large = CLIPS[1][0], np.full((300, 400, 3), 255, np.uint8)
    assert np.array_equal(frame_of(kept.preprocess([small])), small)
    assert frame_of(kept.preprocess([large])).size == (52, 39)  # 2 x 32 x 32 pixels at most
    assert frame_of(kept.preprocess([np.zeros((1, 9000, 3), np.uint8)])).size == (2048, 1)


def test_another_architecture_is_an_experiment_but_cannot_be_tuned(llava, tmp_path):
    toy, kept = make_toy(tmp_path), load_backbone(llava, "float32")
    clips = json.loads(toy.features[0].read_text())["shards"][0]["clips"]
    sequences = dict.fromkeys(clips, kept.preprocess(CLIPS[0])[None])
    recipe = FeatureRecipe("kept", llava, 1, 1, "float32", FrameRequest("rgb", 64, count=1), None)
    producer = {"weights": kept.weights_name, "precision": "float32", "flow_backend": None}
    maps = dict.fromkeys(clips, np.zeros((1, 1, 1)))
    index = write_feature_set(tmp_path / "kept", sequences, maps, recipe, producer)
    run, search = tmp_path / "run", SearchSettings(2, 3)
    files = toy.corpus, toy.tagged, toy.folder / "vocabulary.json", [index], None, run, run

    with pytest.raises(PosvcError, match="cannot fine-tune the architecture of tiny/other"):
        train("xe", BUILT_IN["vlm"], SETTINGS, TRAINING, 0, 3, *files, "key", {})
    train("xe", BUILT_IN["vlm"], replace(SETTINGS, tuning="none"), TRAINING, 0, 3, *files, "", {})
    assert not read_weights(run)
    caption_split([run], toy.test_clips[:1], [index], "test", search, tmp_path / "said.json")
    publish([run], search, {"kept": llava}, tmp_path / "model")
    said = Captioner.load(tmp_path / "model").caption(CLIPS[0][:1], fps=1).caption
    assert said == json.loads((tmp_path / "said.json").read_text())[0]["caption"]


def test_the_command_gives_a_checkpoint_its_frames_and_prompt(llava, tmp_path, monkeypatch):
    for index in range(4):
        Image.fromarray(CLIPS[0][index % 2]).save(tmp_path / f"{index}.png")
    chats, apply = [], tf.LlavaProcessor.apply_chat_template
    monkeypatch.setattr(
        tf.LlavaProcessor,
        "apply_chat_template",
        lambda self, chat, **options: chats.append(chat) or apply(self, chat, **options),
    )
    command = ["caption", str(tmp_path), "--json", "--model", llava.weights]
    result = CliRunner().invoke(app, [*command, "--frames", "3", "--prompt", "Who is it?"])
    assert json.loads(result.stdout)["caption"]
    question = chats[0][0]["content"]
    assert [part.get("text", "image") for part in question] == [*["image"] * 3, "Who is it?"]
    with pytest.raises(PosvcError, match="refuses this prompt with 1 frames"):
        Captioner.load(llava.weights, frames=1, prompt="<image>").caption(CLIPS[0], fps=1)


def test_a_large_frame_is_not_shrunk_below_what_the_default_reads():
    (features,) = untrained_experiment([], None, None, False).features
    assert features.frames.short_side >= 512


def test_only_the_usual_checkpoint_and_prompt_are_cut_short(llava):
    usual = untrained_experiment([], 2, None, False)
    named = untrained_experiment([usual.features[0].backbone.model], 2, None, False)
    assert named == usual and usual.model.brevity > 1
    for models, prompt in ([llava.weights], None), ([], "Why?"):
        assert untrained_experiment(models, None, prompt, False).model.brevity == 1


def test_a_name_is_a_checkpoint_only_where_it_can_be_no_model_folder(llava, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "results").mkdir()
    names = ["owner/name", llava.weights, "results/typo", "./owner/name", "a/b/c", "x" * 5000]
    assert list(map(is_checkpoint, names)) == [True, True, False, False, False, False]


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        (["nobody/nothing"], {}, "no such model in the Hugging Face cache.*--allow-download"),
        (["nobody/nothing", "."], {}, "only those form an ensemble"),
        (["."], {"frames": 2}, "Leave out --frames"),
        ([], {"frames": 65}, "frames: .* 64"),
        ([], {"prompt": "x" * 2001}, "over 2,000 characters"),
    ],
)
def test_a_wrong_request_is_refused_before_any_download(models, options, message, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(PosvcError, match=message):
        Captioner.load(*models, **options)


def test_no_code_or_pickle_of_a_checkpoint_is_run(llava, backbone, tmp_path):
    def copy(source, name):
        return shutil.copytree(source.weights, tmp_path / name)

    for folder in copy(llava, "whole"), copy(backbone, "fast"):
        (folder / "model.safetensors").unlink()
        torch.save({}, folder / "pytorch_model.bin")
        with pytest.raises(PosvcError, match="are pickled"):
            Captioner.load(folder)
    own = {"model_type": "own", "auto_map": {"AutoConfig": "code.Config"}}
    (copy(llava, "own") / "config.json").write_text(json.dumps(own))
    with pytest.raises(PosvcError, match=r"'own'.*never runs a checkpoint's own code"):
        Captioner.load(tmp_path / "own")
    (copy(llava, "base") / "chat_template.jinja").unlink()
    with pytest.raises(PosvcError, match="has no chat template"):
        Captioner.load(tmp_path / "base")
