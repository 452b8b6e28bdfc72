"""A random checkpoint of each architecture, with a tokenizer of its own, and a toy dataset."""

import string
from dataclasses import dataclass, replace

import numpy as np
import torch
import transformers as tf
from tokenizers import ByteLevelBPETokenizer, SentencePieceBPETokenizer

from posvc.models.family import Pretrained
from posvc.models.vlm import FAMILY
from posvc.models.vlm.settings import VlmSettings
from posvc.models.vlm.tiny import CHAT, HIDDEN, PER_FRAME, SIZE, SPECIAL, save_tiny
from posvc.settings.backbones import BackboneSettings
from posvc.settings.video import FeatureRecipe, FrameRequest
from posvc.store.features import write_feature_set
from posvc.text.vocabulary import Vocabulary
from tests.training.toy import FORMS, NOUNS, VERBS, Toy, make_toy

WIDTH = HIDDEN * PER_FRAME
SETTINGS = VlmSettings("vlm", 3, "Say it.", "It shows", "lora", 8, 0.5, "float32")


def save_checkpoint(folder, kind="SmolVLM", tied=False):
    """Its tokenizer has "cat" and "dog" whole, and must spell "fox" and "sleeping"."""
    texts = [f" {form.format(n, v)}" for form in FORMS for n in NOUNS[:2] for v in VERBS[:2]]
    return save_tiny(folder, [*texts, *[" art noun verb adj"] * 2], kind, tied)


def save_other(folder, kind):
    """Its tower cannot run apart. LLaVA's tokenizer drops a first space, and its head has spare
    rows. Qwen2-VL keeps a frame's shape, and counts positions in three dimensions.
    """
    is_llava, marks = kind == "Llava", ["<|vision_start|>", "<|image_pad|>", "<|vision_end|>"]
    pieces = SentencePieceBPETokenizer() if is_llava else ByteLevelBPETokenizer()
    texts = [form.format(n, v) for form in FORMS for n in NOUNS for v in VERBS]
    special = ["<unk>", *SPECIAL, *marks, "<|video_pad|>"]
    texts += [string.printable]
    pieces.train_from_iterator(texts, show_progress=False, special_tokens=special)
    folder.mkdir(parents=True, exist_ok=True)
    pieces.save(str(folder / "tokenizer.json"))
    tokenizer = tf.PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"), eos_token="<end_of_utterance>"
    )
    ids = tokenizer.get_vocab()
    text = {"hidden_size": HIDDEN, "num_hidden_layers": 2, "intermediate_size": 48}
    text |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.2}
    text |= {"vocab_size": len(ids) + 5 * is_llava, "bos_token_id": None, "eos_token_id": None}
    if is_llava:
        images = tf.CLIPImageProcessor(size={"shortest_edge": SIZE}, crop_size=SIZE)
        processor = tf.LlavaProcessor(images, tokenizer, 8, "default", CHAT, "<image>", 1)
        vision = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 4}
        vision |= {"intermediate_size": 48, "patch_size": 8, "image_size": SIZE}
        config = tf.LlavaConfig(
            text_config=text, vision_config=vision, image_token_index=ids["<image>"]
        )
    else:
        images = tf.Qwen2VLImageProcessor(patch_size=4, min_pixels=64, max_pixels=1024)
        chat = CHAT.replace("<image>", "".join(marks))
        processor = tf.Qwen2VLProcessor(images, tokenizer, tf.Qwen2VLVideoProcessor(), chat)
        rope = {"rope_type": "default", "mrope_section": [2, 1, 1], "rope_theta": 100.0}
        vision = {"depth": 1, "embed_dim": 16, "num_heads": 2, "patch_size": 4}
        config = tf.Qwen2VLConfig(
            text_config=text | {"rope_parameters": rope},
            vision_config=vision | {"hidden_size": HIDDEN},
            vision_start_token_id=ids[marks[0]],
            image_token_id=ids[marks[1]],
            video_token_id=ids["<|video_pad|>"],
        )
    processor.save_pretrained(folder)
    torch.manual_seed(0)
    tf.AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    return BackboneSettings("vision_tower", "tiny/other", str(folder), size=40)


def build(backbone, **changes):
    """The model in evaluation mode, and its vocabulary. What can be trained is stirred."""
    family = FAMILY.on(Pretrained(backbone, backbone.weights_path))
    settings = replace(SETTINGS, **changes)
    vocabulary = family.tokenizer(settings, Vocabulary((), {}, {}))
    torch.manual_seed(0)
    model = family.build(settings, [WIDTH], len(vocabulary)).eval()
    for name, parameter in model.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(parameter, std=0.2)
    return model, vocabulary


@dataclass(frozen=True)
class VlmToy(Toy):
    @property
    def features(self):
        return [self.folder / "tower" / "index.json"]


def make_vlm_toy(folder, backbone):
    """A frame's first token tells the noun, and its second the verb."""
    from posvc.backbones.load import load_backbone
    from posvc.datasets.corpus import read_corpus

    random, toy = np.random.default_rng(0), VlmToy(make_toy(folder).folder)
    signs = dict(zip((*NOUNS, *VERBS), random.normal(0, 0.3, (6, HIDDEN)), strict=True))
    sequences = {}
    for clip in read_corpus(toy.corpus):
        noun, verb, copy = clip.id.split("-")
        frame = np.concatenate([signs[noun], signs[verb]] * 2)
        sequences[clip.id] = frame + random.normal(0, 0.01, (2 + int(copy) % 2, WIDTH))
    frames = FrameRequest("rgb", 64, count=3)
    recipe = FeatureRecipe("tower", backbone, 3, 2, "float32", frames, None)
    weights = load_backbone(backbone, "float32").weights_name
    producer = {"weights": weights, "precision": "float32", "flow_backend": None}
    maps = dict.fromkeys(sequences, np.zeros((HIDDEN, 2, 2)))
    write_feature_set(toy.features[0].parent, sequences, maps, recipe, producer)
    return toy
