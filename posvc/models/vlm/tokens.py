"""The checkpoint's tokens, renumbered so that posvc's four markers come first."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np
from PIL.Image import Image

from posvc.backbones.architectures import runs_apart
from posvc.backbones.vision_tower_network import load_processor
from posvc.errors import PosvcError
from posvc.models.family import Pretrained
from posvc.text import textblob_tagger
from posvc.text.tagging import words
from posvc.text.tagsets import coarse_tag
from posvc.text.vocabulary import EOS, PAD, Vocabulary

IMAGE = PAD  # in a prompt, the place of one of the tower's tokens
_CLITIC = re.compile(r"'(?:s|re|ve|ll|d|m)")  # a word of its own in posvc's captions


class Tokens:
    """Where the tower runs apart, EOS is the token that ends an answer, and the other markers are
    tokens that no answer holds. Otherwise all four stand for the id past the checkpoint's last.
    """

    def __init__(self, base: Pretrained) -> None:
        self._processor = processor = load_processor(base.backbone, base.folder)
        tokenizer = getattr(processor, "tokenizer", None)
        if not (hasattr(tokenizer, "backend_tokenizer") and processor.chat_template):
            raise _incomplete(base, "a chat template, or a tokenizer.json")
        self._tokenizer = processor.tokenizer
        self.size = len(self._tokenizer)
        markers = [self.size] * 4
        if runs_apart(base.folder):
            known = self._tokenizer.get_vocab()
            names = (
                *(processor.image_token, processor.fake_image_token),
                *(processor.end_of_utterance_token, "<global-img>"),
            )
            if not all(name in known for name in names):
                raise _incomplete(base, f"one of the tokens {' '.join(names)}")
            markers = [known[name] for name in names]
        # By our id, the checkpoint's.
        self.order = [*markers, *(i for i in range(self.size) if i not in markers)]
        self._ours = np.argsort(self.order)

    @property
    def per_frame(self) -> int:
        return self._processor.image_seq_len

    def encode(self, text: str) -> list[int]:
        return self._ours[self._tokenizer.encode(text, add_special_tokens=False)].tolist()

    def decode(self, ids: Iterable[int]) -> str:
        return self._tokenizer.decode([self.order[i] for i in ids], skip_special_tokens=True)

    def prompt(self, frames: int, request: str, lead_in: str) -> list[int]:
        """The checkpoint's own chat format, up to where the caption begins."""
        content = [*[{"type": "image"}] * frames, {"type": "text", "text": request}]
        text = self._processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True, tokenize=False
        )
        blank = [np.zeros((8, 8, 3), np.uint8)] * frames
        try:
            inputs = self._processor(
                text=f"{text} {lead_in}".rstrip(), images=[blank], add_special_tokens=False
            )
        except ValueError as error:
            raise PosvcError(
                f"The checkpoint refuses the prompt ({error}). "
                f"Remove {self._processor.image_token} from `prompt` and `lead_in`."
            ) from error
        return self._ours[inputs["input_ids"][0]].tolist()

    def inputs(self, frames: Sequence[Image], request: str, lead_in: str) -> Any:
        """The same prompt with the frames' pixels, as the checkpoint's whole network takes it."""
        shown = [{"type": "image", "image": frame} for frame in frames]
        chat = [{"role": "user", "content": [*shown, {"type": "text", "text": request}]}]
        if begun := lead_in.strip():
            chat.append({"role": "assistant", "content": [{"type": "text", "text": begun}]})
        return self._processor.apply_chat_template(
            chat,
            add_generation_prompt=not begun,
            continue_final_message=bool(begun),
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        )

    @cached_property
    def texts(self) -> list[str]:
        """Of each token after a word, since some tokenizers drop a text's first space.

        A special one has none.
        """
        word, backend = (
            self._tokenizer.encode("a", add_special_tokens=False),
            self._tokenizer.backend_tokenizer,
        )
        pairs = [word, *([*word, token] for token in self.order)]
        before, *texts = backend.decode_batch(pairs, skip_special_tokens=True)
        return [text.removeprefix(before) for text in texts]

    @property
    def names(self) -> tuple[str, ...]:
        """A token that begins a word is named as that word is in the dataset's vocabulary."""
        return tuple(text[1:] if text.startswith(" ") else f"##{text}" for text in self.texts)


def _incomplete(base: Pretrained, part: str) -> PosvcError:
    return PosvcError(
        f"{base.folder} lacks {part}. "
        "It must hold what save_pretrained writes for the processor of an instruct model."
    )


@dataclass(frozen=True)
class SubWords(Vocabulary):
    """It can spell any word. Its counts of tags and templates remain those of whole words."""

    tokens: Tokens = field(compare=False)

    def encode(self, words: Iterable[str]) -> list[int]:
        return self.tokens.encode("".join(f" {word}" for word in words))

    def decode(self, ids: Iterable[int]) -> list[str]:
        parts = self.tokens.decode(takewhile(lambda i: i != EOS, ids)).split()
        return [w for part in parts for w in ([part] if _CLITIC.fullmatch(part) else words(part))]

    def usual_tag(self, word: str) -> str:
        """A word that training lacks is looked up in TextBlob's lexicon."""
        if word in self.tag_counts:
            return super().usual_tag(word)
        (((penn, _),),) = textblob_tagger.tag([[word]])
        return coarse_tag(penn)
