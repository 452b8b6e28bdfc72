"""Where an answer ends, so that it is one short sentence, and never an empty one."""

import math

import torch
from torch import Tensor, nn

from posvc.models.vlm.settings import VlmSettings
from posvc.models.vlm.tokens import Tokens
from posvc.text.tagging import words
from posvc.text.vocabulary import EOS, UNK

EMPTY_PENALTY = 1000.0  # finite, since a search that is out of room must still end


class Answer(nn.Module):
    wordless: Tensor  # (W,): spaces, punctuation and special tokens
    ends: Tensor  # ids

    def __init__(self, settings: VlmSettings, tokens: Tokens) -> None:
        super().__init__()
        self.bonus = math.log(settings.brevity)
        wordless = [not words(text) for text in tokens.texts]
        ends = [i for i, text in enumerate(tokens.texts) if i > UNK and _ends_sentence(text)]
        self.register_buffer("wordless", torch.tensor(wordless), persistent=False)
        self.register_buffer("ends", torch.tensor(ends).long(), persistent=False)

    def one_sentence(self, logits: Tensor) -> Tensor:
        """In place. Untuned, a model would write a paragraph, so a sentence's end is EOS."""
        end = logits[..., EOS].logaddexp(logits[..., self.ends].logsumexp(-1))
        logits[..., self.ends] = -torch.inf
        # Only where the bonus decides, or a beam would take it to stop in mid-phrase.
        logits[..., EOS] = end + self.bonus * (end + self.bonus >= logits.amax(-1))
        return logits

    def log_probs(self, logits: Tensor, empty: Tensor) -> Tensor:
        """For a search, (V, K, W). `empty` (V, K) marks the hypotheses that have no word yet."""
        log_probs = logits.log_softmax(-1)
        log_probs[..., EOS] -= EMPTY_PENALTY * empty
        return log_probs


def _ends_sentence(text: str) -> bool:
    return not text or any(mark in text for mark in ".!?\n")
