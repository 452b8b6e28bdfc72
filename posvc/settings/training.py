"""How one stage of one model is trained."""

from dataclasses import dataclass
from typing import Annotated, Literal

from posvc.settings.base import (
    Count,
    Duration,
    Fraction,
    Interval,
    Natural,
    NonNegative,
    Positive,
    Settings,
)
from posvc.settings.search import Beam

Stage = Literal["pos", "xe", "scst"]
Dropout = Annotated[float, Interval(ge=0, lt=1)]


@dataclass(frozen=True)
class Decay(Settings):
    """Multiply the learning rate by `factor` after each `every` epochs past the first `after`."""

    after: Natural
    every: Duration
    factor: Annotated[float, Interval(gt=0, le=1)]


@dataclass(frozen=True)
class ScheduledSampling(Settings):
    """Feed back the model's words, `increase` more often each `every` epochs past `after`."""

    after: Natural
    every: Duration
    increase: Fraction
    limit: Fraction


@dataclass(frozen=True)
class TrainingSettings(Settings):
    """A batch holds `batch_size` captions, in groups of up to `captions_per_video` of one clip.

    An epoch passes over the training captions. SCST samples a caption in place of each.
    """

    optimizer: Literal["adam", "adadelta"]
    learning_rate: Positive
    batch_size: Count
    captions_per_video: Count
    max_epochs: Duration
    patience: Duration  # validations in a row without a better score, after which training stops
    patience_epochs: Positive | None = None  # the same in epochs; the first to run out stops it
    validate_every: Duration | None = None  # steps; without it, after each epoch
    validation_beam: Beam | None = None  # without it, validation captions are greedy
    clip_gradient: Positive | None = None  # limit on each element
    decay: Decay | Literal["linear"] | None = None  # linear: to zero at max_epochs
    weight_decay: NonNegative = 0.0  # decoupled from the gradient, as in AdamW
    scheduled_sampling: ScheduledSampling | None = None  # XE only
    # SCST only: the greedy caption's reward, as in both papers, or the mean of the other samples'.
    baseline: Literal["greedy", "samples"] = "greedy"
    temperature: Positive = 1.0  # SCST only: below 1, samples stay near the likeliest
    feature_dropout: Fraction = 0.0  # SCST only: one mask for samples and their scores
    epoch_captions: Count | None = None  # an epoch draws at most so many captions of each clip
    batches: Literal["sorted", "random"] = "sorted"  # a sorted batch has captions of like length
    warm_up: NonNegative = 0.0  # epochs over which the learning rate rises from zero
    label_smoothing: Dropout = 0.0  # XE only: the share of a target spread over all words
    # Draw each caption by its CIDEr-D among its clip's captions, to this power.
    agreement: Annotated[float, Interval(ge=0, le=10)] = 0.0
    # Keep the mean weights of this last share of the steps, whatever validation says.
    average_last: Fraction = 0.0
    # An epoch draws this share of each clip's captions anew. Without it, there is no such draw.
    epoch_share: Annotated[float, Interval(gt=0, le=1)] | None = None

    def __post_init__(self) -> None:
        if self.captions_per_video > self.batch_size:
            raise ValueError("captions_per_video must not exceed batch_size. Lower it.")
        if self.baseline == "samples" and self.captions_per_video < 2:
            raise ValueError("baseline: samples needs a captions_per_video of at least 2.")


@dataclass(frozen=True, kw_only=True)
class Stages(Settings):
    """How a family is trained on a dataset. A family with no POS stage needs no `pos`."""

    pos: TrainingSettings | None = None
    xe: TrainingSettings
    scst: TrainingSettings
