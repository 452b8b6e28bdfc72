"""A tiny random checkpoint, with a tokenizer of its own, for trials that may download nothing."""

from collections.abc import Iterable
from pathlib import Path

import torch
import transformers as tf
from tokenizers import ByteLevelBPETokenizer

from posvc.settings.backbones import BackboneSettings

HIDDEN, SIZE, PER_FRAME = 32, 32, 4
SPECIAL = ["<image>", "<fake_token_around_image>", "<end_of_utterance>", "<global-img>", "<video>"]
CHAT = (
    "{% for message in messages %}{{ 'User:' if message.role == 'user' else 'Assistant: ' }}"
    "{% for part in message.content %}"
    "{{ part.text if part.type == 'text' else '<image>' }}{% endfor %}<end_of_utterance>\n"
    "{% endfor %}{% if add_generation_prompt %}Assistant:{% endif %}"
)


def save_tiny(
    folder: Path,
    texts: Iterable[str],
    kind: str = "SmolVLM",
    tied: bool = False,
    spread: float = 0.2,
) -> BackboneSettings:
    """Its tokenizer learns its pieces from `texts`. `spread` is the deviation of its weights."""
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator(texts, show_progress=False)
    pieces.add_special_tokens(SPECIAL)
    folder.mkdir(parents=True, exist_ok=True)
    pieces.save(str(folder / "tokenizer.json"))
    tokenizer = tf.PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"), pad_token="<video>"
    )
    images = getattr(tf, f"{kind}ImageProcessor")(max_image_size={"longest_edge": SIZE})
    videos = {"video_processor": tf.SmolVLMVideoProcessor()} if kind == "SmolVLM" else {}
    processor = getattr(tf, f"{kind}Processor")(
        images, tokenizer, **videos, image_seq_len=PER_FRAME, chat_template=CHAT
    )
    processor.save_pretrained(folder)
    layers = {"num_attention_heads": 4, "intermediate_size": 48, "initializer_range": spread}
    text = {"hidden_size": HIDDEN, "num_hidden_layers": 2, "num_key_value_heads": 2}
    vision = {"hidden_size": 16, "num_hidden_layers": 1, "patch_size": 8, "image_size": SIZE}
    config = getattr(tf, f"{kind}Config")(
        text_config={"model_type": "llama", "vocab_size": len(tokenizer), **layers, **text},
        vision_config=layers | vision,
        scale_factor=2,
        image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
        pad_token_id=None,
        tie_word_embeddings=tied,
    )
    torch.manual_seed(0)
    model = tf.AutoModelForImageTextToText.from_config(config)
    torch.nn.init.constant_(model.model.text_model.norm.weight, 2.5)  # lets LoRA make it sure
    model.save_pretrained(folder)
    return BackboneSettings("vision_tower", "tiny/vlm", str(folder), size=SIZE)
