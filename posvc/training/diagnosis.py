"""A trained model's own figures about itself, measured on the validation references."""

from collections.abc import Iterator

import torch

from posvc.models.interface import Diagnostic, Probe
from posvc.training.examples import Examples, captions_of
from posvc.training.objectives import Objective


@torch.no_grad()
def diagnose(objective: Objective) -> list[Diagnostic]:
    """A POS stage has none: the rest of its model is untrained."""
    if objective.stage == "pos":
        return []
    return list(objective.model.eval().diagnose(_probes(objective)))


def _probes(objective: Objective) -> Iterator[Probe]:
    clips, device = list(objective.val), objective.device
    half = len(clips) // 2  # Neighbours are often cut from one video.
    others = clips[half:] + clips[:half] if half else objective.train
    other = dict(zip(clips, others, strict=False))
    examples = Examples.encode(
        objective.val, objective.vocabulary, objective.model, objective.max_words
    )
    for groups in examples.in_order(objective.settings.batch_size):
        swapped = objective.features.videos([other[group.clip] for group in groups])
        yield Probe(captions_of(groups).to(device), objective.videos(groups), swapped.to(device))
