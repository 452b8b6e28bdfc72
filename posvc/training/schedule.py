"""What changes as training goes on: the batches, the learning rate and scheduled sampling."""

import math
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter

import numpy as np

from posvc.settings.training import Decay, TrainingSettings
from posvc.training.examples import Examples, Group, cut

# Batches are cut from this many at a time, sorted by length. More would save little padding,
# and put the same captions together in every epoch.
POOL_BATCHES = 32


def learning_rate(settings: TrainingSettings, epoch: float) -> float:
    rate, decay = settings.learning_rate, settings.decay
    if settings.warm_up:
        rate *= min(1.0, epoch / settings.warm_up)
    if decay is None:
        return rate
    if isinstance(decay, Decay):
        return rate * decay.factor ** _periods(epoch, decay.after, decay.every)
    return rate * (1 - epoch / settings.max_epochs)


def is_averaged(settings: TrainingSettings, epoch: float) -> bool:
    """Whether the weights of the step that ends at `epoch` count in the mean."""
    return settings.max_epochs - epoch < settings.average_last * settings.max_epochs


def sampling_share(settings: TrainingSettings, epoch: int) -> float:
    """The share of input words that the model draws itself."""
    rise = settings.scheduled_sampling
    return min(rise.limit, rise.increase * _periods(epoch, rise.after, rise.every)) if rise else 0.0


def drawn(
    examples: Examples, odds: Mapping[str, np.ndarray] | None, most: int | None, seed: Sequence[int]
) -> Examples:
    """Up to `most` captions of each clip, each as often as its odds say, give or take one."""
    random, by_clip = np.random.default_rng([*seed, 1]), {}
    for clip, captions in examples.by_clip.items():
        order, count = random.permutation(len(captions)), min(len(captions), most or len(captions))
        edges = (odds[clip][order] if odds else np.ones(len(order))).cumsum()
        marks = (random.random() + np.arange(count)) / count * edges[-1]
        by_clip[clip] = [captions[index] for index in order[edges[:-1].searchsorted(marks)]]
    return Examples(by_clip)


def epoch_batches(
    examples: Examples, batch_size: int, per_video: int, seed: Sequence[int], by_length: bool = True
) -> list[list[Group]]:
    """Every caption once, in batches of like length or of any. The seed alone decides the order."""
    random = np.random.default_rng(seed)
    groups = list(_groups(examples, per_video, random, by_length))
    groups = [groups[index] for index in random.permutation(len(groups))]
    if not by_length:
        return list(cut(groups, batch_size))
    pool = POOL_BATCHES * batch_size // per_video
    ordered = [
        group
        for start in range(0, len(groups), pool)
        # Rising and falling in turn, so that a batch across two pools has like lengths too.
        for group in sorted(
            groups[start : start + pool], key=attrgetter("length"), reverse=start // pool % 2 == 1
        )
    ]
    batches = list(cut(ordered, batch_size))
    return [batches[index] for index in random.permutation(len(batches))]


def drawn_share(examples: Examples, share: float | None, seed: Sequence[int]) -> Examples:
    """Of each clip, at least one caption."""
    if share is None:
        return examples
    random, by_clip = np.random.default_rng([*seed, 2]), {}
    for clip, captions in examples.by_clip.items():
        drawn = random.permutation(len(captions))[: max(1, round(share * len(captions)))]
        by_clip[clip] = [captions[index] for index in drawn]
    return Examples(by_clip)


def _groups(
    examples: Examples, per_video: int, random: np.random.Generator, by_length: bool
) -> Iterator[Group]:
    for clip, captions in examples.by_clip.items():
        shuffled = [captions[index] for index in random.permutation(len(captions))]
        if by_length:
            shuffled.sort(key=lambda example: len(example.words))
        count = math.ceil(len(shuffled) / per_video)
        for part in range(count):
            start, end = (len(shuffled) * edge // count for edge in (part, part + 1))
            yield Group(clip, shuffled[start:end])


def _periods(epoch: float, after: int, every: int) -> int:
    return max(0, int(epoch) - after) // every
