"""A model family: all that the rest of posvc knows about one kind of captioner.

A family is a package here, or a user's file, that sets `FAMILY`. Planning imports it, so it leaves
the import of torch to `build`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, cast

from posvc.settings.backbones import BackboneSettings
from posvc.settings.families import FamilyOutline, ModelSettings, S, import_family
from posvc.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from posvc.models.interface import CaptionModel

__all__ = ["Family", "ModelSettings", "Pretrained", "Signal", "TrainingCost", "load_family"]


@dataclass(frozen=True)
class Signal:
    """Something that a model shows at each word. The report draws it with one column a word."""

    name: str  # its key in `CaptionModel.trace`
    title: str
    about: str
    # A word has one value, or one for each tag, each step of the clip, or each region of the map.
    over: Literal["word", "tags", "steps", "regions"]
    top: float | None = None  # the value at full colour; without it, the caption's largest


ATTENTION_OVER_TIME = Signal(
    "attention",
    "Attention over time",
    "The weight of each step, from the clip's start at the top to its end.",
    over="steps",
)


@dataclass(frozen=True)
class Pretrained:
    """The checkpoint that a model shares with the backbone of its first stream."""

    backbone: BackboneSettings
    folder: Path  # verified: in the hub's cache, in the model's folder, or the user's own


@dataclass(frozen=True)
class TrainingCost:
    """What cross-entropy training takes, in seconds, for the estimate of `posvc doctor`."""

    caption: float  # on one core
    clip: float = 0  # on one core, once for all of a clip's captions in a batch
    gpu_step: float = 0.025  # assumed, for a recurrent network on an H100


def whole_words(
    settings: ModelSettings, vocabulary: Vocabulary, base: Pretrained | None = None
) -> Vocabulary:
    return vocabulary


@dataclass(frozen=True, kw_only=True)
class Family(FamilyOutline[S]):
    title: str
    # (settings, each stream's channels, the vocabulary's size) -> an untrained model
    build: Callable[..., "CaptionModel"] = field(compare=False)
    # (settings, the dataset's vocabulary) -> that, or a subclass that splits text another way
    tokenizer: Callable[..., Vocabulary] = field(default=whole_words, compare=False)
    every_word: bool = False  # its vocabulary has all training words, whatever `min_count` is
    signals: tuple[Signal, ...] = ()
    departures: tuple[str, ...] = ()  # from its paper, for the report; `code` is in backticks
    cost: Callable[[S], TrainingCost] | None = field(default=None, compare=False)
    # With `pretrained_with`: saves a tiny checkpoint in a folder, for `posvc doctor --gpu`.
    stand_in: Callable[[Path], Pretrained] | None = field(default=None, compare=False)

    def on(self, base: Pretrained) -> Self:
        """With `pretrained_with`, `build` and `tokenizer` also get the keyword `base`."""
        build, tokenizer = partial(self.build, base=base), partial(self.tokenizer, base=base)
        return replace(self, build=build, tokenizer=tokenizer)


def load_family(code: str) -> Family[Any]:
    """`code` is `Experiment.family_code`: a built-in family's package, or a user's file."""
    return cast(Family[Any], import_family(code))


def departures_beside(module_file: str) -> tuple[str, ...]:
    """The lines of departures.txt. They are kept out of the code, where an edit retrains."""
    text = Path(module_file).with_name("departures.txt").read_text(encoding="utf-8")
    return tuple(text.splitlines())
