"""BERTScore's F1 (Zhang et al., 2020), with its authors' defaults: no IDF, and no rescaling."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from posvc.metrics.checkpoints import load_checkpoint
from posvc.metrics.cider import Floats
from posvc.settings.learned import BertScore

MOST_TOKENS = 512


def bert_scores(
    metric: BertScore, captions: Sequence[str], references: Sequence[Sequence[str]]
) -> Floats:
    """Each caption's F1 against the reference that suits it best."""
    # RoBERTa's published scores have a space before the first word too. The package bert-score
    # asks for it in a way that transformers 5 passes over.
    network, tokenizer = load_checkpoint(
        metric, {"add_prefix_space": True}, num_hidden_layers=metric.layer
    )
    pairs = zip(captions, references, strict=True)
    return np.array([_best_f1(network, tokenizer, caption, written) for caption, written in pairs])


def _best_f1(network: Any, tokenizer: Any, caption: str, references: Sequence[str]) -> float:
    texts = [caption.strip(), *dict.fromkeys(reference.strip() for reference in references)]
    batch = tokenizer(
        texts,
        padding=True,
        truncation=True,
        max_length=min(MOST_TOKENS, tokenizer.model_max_length),
        return_special_tokens_mask=True,
        return_tensors="pt",
    ).to(network.device)
    # The marks at a sentence's ends can be matched, but are not words that seek a match.
    is_word = 1 - batch.pop("special_tokens_mask")  # (texts, tokens)
    present = batch["attention_mask"].bool()
    vectors = normalize(network(**batch).last_hidden_state, dim=-1)
    cosines = vectors[0] @ vectors[1:].mT  # (references, caption's tokens, reference's tokens)
    cosines = cosines.masked_fill(~(present[0, :, None] & present[1:, None, :]), -1)
    precision, recall = _mean(cosines.amax(2), is_word[:1]), _mean(cosines.amax(1), is_word[1:])
    f1 = 2 * precision * recall / (precision + recall)
    return float(torch.nan_to_num(f1, nan=0).max())  # A text with no words scores 0.


def _mean(values: Tensor, counted: Tensor) -> Tensor:
    return (values * counted).sum(1) / counted.sum(1)
