"""The synthetic demo: coloured shapes that drift one way. Its clips follow from their number."""

import random
import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal, get_args

from posvc.datasets.clips import Clip, Split
from posvc.settings.corpus import SourceSettings

Direction = Literal["left", "right", "up", "down"]
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)
COLOURS = ("red", "green", "blue", "yellow")
SHAPES = ("square", "circle", "triangle")

_SPLIT_CYCLE: tuple[Split, ...] = (
    *("train", "val", "test", "train", "train"),
    *("train", "train", "test", "train", "train"),
)
_NUMBERS = {1: "one", 2: "two", 3: "three"}
_VERBS = (("move", "moving"), ("move", "moving"), ("slide", "sliding"), ("drift", "drifting"))
_WAYS: dict[Direction, tuple[str, ...]] = {
    "left": ("to the left", "to the left", "left"),
    "right": ("to the right", "to the right", "right"),
    "up": ("up", "up", "upwards"),
    "down": ("down", "down", "downwards"),
}
_DIRECTION_WORDS = {way.split()[-1]: name for name, ways in _WAYS.items() for way in ways}
_PLAIN_SENTENCE = "{some} {colour} {shapes} {be} {moving} {way}"
_OTHER_SENTENCES = (
    "{some} {colour} {shapes} {move} {way}",
    "{some} {shapes} {be} {moving} {way}",
    "{number} {colour} {shapes} {be} {moving} {way}",
    "{number} {shapes} {be} {moving} {way}",
    "there {be} {some} {colour} {shapes} {moving} {way}",
    "there {be} {some} {shapes} {moving} {way}",
    "the {colour} {shapes} {be} slowly {moving} {way}",
    "the {shapes} {move} {way}",
    "{some} small {colour} {shapes} {be} {moving} {way}",
    "{some} {colour} {shapes} {moving} {way} on a grey background",
)
_CAPTIONS_PER_CLIP = 8


@dataclass(frozen=True)
class Scene:
    id: str
    split: Split
    colour: str
    shape: str
    count: int
    direction: Direction


def demo_scenes(source: SourceSettings) -> list[Scene]:
    """Each split takes the four directions in turn, so that guessing gets a quarter right."""
    scenes = []
    sizes: Counter[Split] = Counter()
    for index in range(source.clips or 0):
        split, chance = _SPLIT_CYCLE[index % len(_SPLIT_CYCLE)], random.Random(index)
        looks = chance.choice(COLOURS), chance.choice(SHAPES), chance.choice(list(_NUMBERS))
        scenes.append(Scene(f"clip{index:05}", split, *looks, DIRECTIONS[sizes[split] % 4]))
        sizes[split] += 1
    return scenes


def demo_clips(source: SourceSettings) -> list[Clip]:
    return [Clip(s.id, s.id, s.split, _captions(s)) for s in demo_scenes(source)]


def direction_of(caption: str) -> Direction | None:
    """The direction that a caption names, unless it names none or several."""
    words = re.findall(r"\w+", caption.lower())
    named = {_DIRECTION_WORDS[word] for word in words if word in _DIRECTION_WORDS}
    return named.pop() if len(named) == 1 else None


def _captions(scene: Scene) -> tuple[str, ...]:
    chance = random.Random(scene.id)
    sentences = [_PLAIN_SENTENCE] * 2 + chance.sample(_OTHER_SENTENCES, _CAPTIONS_PER_CLIP - 2)
    return tuple(_fill(sentence, scene, chance) for sentence in sentences)


def _fill(sentence: str, scene: Scene, chance: random.Random) -> str:
    single = scene.count == 1
    move, moving = chance.choice(_VERBS)
    return sentence.format(
        some="a" if single else _NUMBERS[scene.count],
        number=_NUMBERS[scene.count],
        colour=scene.colour,
        shapes=scene.shape if single else f"{scene.shape}s",
        be="is" if single else "are",
        move=f"{move}s" if single else move,
        moving=moving,
        way=chance.choice(_WAYS[scene.direction]),
    )
