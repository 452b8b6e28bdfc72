"""Checks of a model folder, which may come from a stranger, before anything is built from it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import torch
from safetensors import SafetensorError, safe_open

from posvc.errors import PosvcError
from posvc.files import read_versioned
from posvc.models.folder.layout import FAMILY_FILE, VOCABULARY, WEIGHTS, check_file, damaged
from posvc.models.folder.recipe import Stream, damaged_recipe, read_recipe, stored_family
from posvc.models.folder.trained import StoredModel, misfit, unreadable
from posvc.settings.base import Interval
from posvc.settings.load import NAME
from posvc.settings.parse import parse
from posvc.settings.video import FeatureRecipe, FrameRequest
from posvc.text.tagsets import WORD_TAGS
from posvc.text.vocabulary import UNK

MAX_STREAMS = 16
MAX_STEPS, MAX_GRID = 10_000, 256  # as in config
MAX_WINDOW = 1024  # a backbone's window and stride in frames, and its size in pixels

_Times = Annotated[int, Interval(ge=1, le=10**12)]
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class _Producer:
    weights: str
    precision: Literal["float32", "bfloat16", "float16"]
    flow_backend: Literal["opencv-cuda", "triton", "cpu", "opencv"] | None


@dataclass(frozen=True)
class _StoredVocabulary:
    words: tuple[str, ...]
    tag_counts: dict[str, dict[str, _Times]]
    templates: tuple[tuple[str, _Times], ...]


def check_run(folder: Path) -> list[FeatureRecipe]:
    """Check the files of one trained model, and give the recipes of its features."""
    recipe = read_recipe(folder)
    try:
        if not 1 <= len(recipe.streams) <= MAX_STREAMS:
            raise PosvcError(f"It has {len(recipe.streams)} streams, not 1 to {MAX_STREAMS}.")
        features = [_feature_recipe(s, f"streams.{n}") for n, s in enumerate(recipe.streams)]
        if len({each.grid for each in features}) > 1:
            raise PosvcError("Its streams have different grids.")
    except PosvcError as error:
        raise damaged_recipe(folder, error) from error
    _check_vocabulary(folder / VOCABULARY)
    shapes = _stored_shapes(folder)
    if recipe.own_family:  # Its code is trusted or not run, and may not build on the meta device.
        check_file(folder / FAMILY_FILE)
    elif stored_family(folder, trust_code=False).pretrained_with:
        pass  # Its checkpoint, which may not be here yet, decides the shapes. Loading checks them.
    elif shapes != _expected_shapes(folder, shapes):
        raise misfit(folder)
    return features


def _feature_recipe(stream: Stream, where: str) -> FeatureRecipe:
    recipe = parse(FeatureRecipe, stream.recipe, f"{where}.recipe")
    backbone = recipe.backbone
    if not re.fullmatch(NAME, recipe.name):
        raise PosvcError(f"{where}: {recipe.name!r} is not the name of a backbone.")
    if _CONTROL_CHARACTER.search(f"{backbone.model}{backbone.weights}"):
        raise PosvcError(f"{where}: the backbone's model or weights holds a control character.")
    sizes = {
        "steps": (recipe.steps, MAX_STEPS),
        "grid": (recipe.grid, MAX_GRID),
        "window": (backbone.window, MAX_WINDOW),
        "stride": (backbone.stride, MAX_WINDOW),
        "size": (backbone.size, MAX_WINDOW),
    }
    for key, (value, limit) in sizes.items():
        if (value or 0) > limit:
            raise PosvcError(f"{where}: {key} is past the limit of {limit}.")
    if backbone.inputs == "features":
        return recipe  # It makes nothing from a video, and the extractor says so.
    producer = parse(_Producer, stream.producer, f"{where}.producer")
    if not _frames_fit(recipe) or bool(recipe.flow) != bool(producer.flow_backend):
        raise PosvcError(f"{where}: its frames and flow are not those that its backbone reads.")
    return recipe


def _frames_fit(recipe: FeatureRecipe) -> bool:
    frames, inputs = recipe.frames, recipe.backbone.inputs
    if frames is None or bool(recipe.flow) != (inputs == "flow"):
        return False
    if recipe.flow:
        return frames == recipe.flow.frames
    if inputs == "stills":
        return frames == FrameRequest("rgb", frames.short_side, count=recipe.steps)
    return frames.colour == "rgb" and frames.fps is not None and frames.count is None


def _check_vocabulary(path: Path) -> None:
    check_file(path)
    content = read_versioned(path, "vocabulary", 1)
    try:
        stored = parse(_StoredVocabulary, content)
    except PosvcError as error:
        raise damaged(path, str(error).partition("\n")[0]) from error
    tags = {tag for counts in stored.tag_counts.values() for tag in counts}
    tags |= {tag for template, _ in stored.templates for tag in template.split()}
    counts = [n for each in content["tag_counts"].values() for n in each.values()]
    if len(stored.words) <= UNK + 1:
        raise damaged(path, "It has no words.")
    if _CONTROL_CHARACTER.search("".join(stored.words)):  # Captions are printed to a terminal.
        raise damaged(path, "A word holds a control character.")
    if not all(isinstance(count, int) for count in counts):  # pydantic would read "3" as 3
        raise damaged(path, "A count is not a number.")
    if unknown := tags - set(WORD_TAGS):
        raise damaged(path, f"{min(unknown)!r} is not a tag.")


def _stored_shapes(folder: Path) -> dict[str, list[int]]:
    """safetensors holds the header to the file's size, which so bounds a model that fits it."""
    if not (folder / WEIGHTS).is_file():  # opening a pipe would wait for ever
        raise unreadable(folder, "there is no such file")
    try:
        with safe_open(folder / WEIGHTS, "pt") as file:
            names = file.keys()
            return {name: file.get_slice(name).get_shape() for name in names}
    except (OSError, SafetensorError) as error:
        raise unreadable(folder, error) from error


def _expected_shapes(folder: Path, found: dict[str, list[int]]) -> dict[str, list[int]]:
    """A buffer that is built with no rows has as many as were `found`."""
    stored = StoredModel.read(folder, trust_code=False)
    with torch.device("meta"):  # shapes without memory
        model = stored.build()
    built = {name: list(weight.shape) for name, weight in model.state_dict().items()}
    return {
        name: [*(found.get(name) or shape)[:1], *shape[1:]] if shape[:1] == [0] else shape
        for name, shape in built.items()
    }
