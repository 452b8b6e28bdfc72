"""Whether a trained ASGN works as the paper says: its sentinel, its attention and its guider.

Shapes: M positions in all the reference captions, m regions, S = 17 tags.
"""

from collections.abc import Iterator, Mapping, Sequence

import torch
from torch import Tensor

from posvc.models.interface import Diagnostic
from posvc.text.tagsets import UNIVERSAL_TAGS

CONTENT_TAGS = ("NOUN", "VERB")
FUNCTION_TAGS = ("DET", "ADP", "AUX")


def diagnostics(
    tags: Tensor, own: Mapping[str, Tensor], swapped: Mapping[str, Tensor]
) -> Iterator[Diagnostic]:
    """From the real tags (M,), and the signals (M, ...) with each clip's video and another's."""
    if "sentinel_gate" in own:
        yield from _sentinel(tags, own["sentinel_gate"])
    if "attention" in own:
        yield from _attention(own["attention"], swapped["attention"])
    if "tag_probabilities" in own:
        about = "The share of the references' tags that it predicts from the words before them."
        for video, signals in ("the clip's", own), ("another clip's", swapped):
            right = signals["tag_probabilities"].argmax(-1) == tags
            yield Diagnostic(f"Guider's accuracy, {video} video", _mean(right), about)


def _sentinel(tags: Tensor, gate: Tensor) -> Iterator[Diagnostic]:
    def at(names: Sequence[str]) -> Tensor:
        return gate[
            torch.isin(tags, tags.new_tensor([UNIVERSAL_TAGS.index(name) for name in names]))
        ]

    for name in (*CONTENT_TAGS, *FUNCTION_TAGS):
        if len(values := at([name])):
            about = "The sentinel's mean over the references' words that have this tag."
            yield Diagnostic(f"Gate at {name}", _mean(values), about)
    content, function = at(CONTENT_TAGS), at(FUNCTION_TAGS)
    if len(content) and len(function):
        about = "The mean gate at NOUN and VERB, minus that at DET, ADP and AUX."
        yield Diagnostic("Gap of the gate", _mean(content) - _mean(function), about)


def _attention(own: Tensor, swapped: Tensor) -> Iterator[Diagnostic]:
    even = 1 / own.shape[1]
    about = "The mean of each word's largest weight. Even weights give one over the regions."
    yield Diagnostic("Attention's peak", _mean(own.amax(-1)), about)
    # Weights that stray from even with no regard to each other differ by the sum of their spreads.
    if spread := _mean((own - even).square() + (swapped - even).square()):
        about = (
            "How far the weights change with another clip's video: 0 if they follow position and "
            "words alone, and about 1 if they follow content."
        )
        yield Diagnostic("Attention by content", _mean((own - swapped).square()) / spread, about)


def _mean(values: Tensor) -> float:
    return float(values.double().mean())
