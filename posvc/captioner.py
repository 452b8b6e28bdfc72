"""A trained model with its recipe: video in, sentence out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Self

from posvc.backbones.weights import fetch
from posvc.errors import PosvcError
from posvc.extraction.single import Extractor
from posvc.inference.captions import caption_videos
from posvc.inference.folder import TrainedModel, load_models
from posvc.inference.request import parse_request
from posvc.inference.traces import describe_caption
from posvc.model_folder import read_manifest, with_bundled_files
from posvc.models.batch import Videos
from posvc.models.recipe import Stream
from posvc.settings.features import FeatureRecipe
from posvc.settings.parse import parse
from posvc.settings.search import SearchSettings

AnyPath = str | PathLike[str]


@dataclass(frozen=True)
class Caption:
    video: str
    caption: str
    pos: str  # the tags that were asked for, or else the model's own, between spaces
    trace: dict[str, Any] = field(repr=False, compare=False)  # the model's signals at each word

    def __str__(self) -> str:
        return self.caption


class Captioner:
    """Captions videos with one model or an ensemble. Make one with `Captioner.load`."""

    def __init__(
        self,
        members: Sequence[TrainedModel],
        extractors: Sequence[Extractor],
        search: SearchSettings,
    ) -> None:
        self._members = members
        self._extractors = extractors
        self._search = search

    @classmethod
    def load(cls, folder: AnyPath, *more: AnyPath, trust_code: bool = False) -> Self:
        """Several folders make an ensemble. A backbone's weights are fetched if they are missing.

        A custom backbone or model family is Python code, and runs only with `trust_code`.
        """
        manifests = [read_manifest(Path(each)) for each in (folder, *more)]
        members = load_models(
            [member for folders, _ in manifests for member in folders], trust_code=trust_code
        )
        streams = members[0].recipe.streams
        extractors = [_extractor(stream, Path(folder), trust_code) for stream in streams]
        return cls(members, extractors, manifests[0][1])

    def caption(self, video: AnyPath, pos: str | None = None, *, strict: bool = False) -> Caption:
        """`pos` is a template such as "NUM NOUN VERB VERB", or a prefix that ends in "..."."""
        return self.captions(video, pos, strict=strict)[0]

    def captions(
        self,
        video: AnyPath,
        pos: str | None = None,
        *,
        replace: Sequence[str] = (),
        insert: Sequence[str] = (),
        strict: bool = False,
        diverse: int | None = None,
    ) -> list[Caption]:
        """One caption, or up to `diverse` in different syntax. An edit is written "2=ADJ"."""
        request = parse_request(pos, replace, insert, strict, diverse)
        first, networks = self._members[0], [member.model for member in self._members]
        features = self._features(Path(video))
        (found,) = caption_videos(networks, first.vocabulary, features, self._search, request)
        return [
            Caption(str(video), c.text, " ".join(c.pos), describe_caption(first, features, c))
            for c in found
        ]

    def explain(self, captions: Sequence[Caption], page: AnyPath) -> None:
        """Write a web page that shows what the model did at each word of its `captions`."""
        from posvc.report.page import write_explanation

        recipes = (_recipe(stream) for stream in self._members[0].recipe.streams)
        flow = next((recipe.flow for recipe in recipes if recipe.flow), None)
        write_explanation([(Path(each.video), each.trace) for each in captions], flow, Path(page))

    def _features(self, video: Path) -> Videos:
        first = self._members[0]
        made = [extractor.features(video) for extractor in self._extractors]
        streams = [grid if first.family.reads == "map" else sequence for sequence, grid in made]
        return Videos.of([streams]).to(first.device)


def _recipe(stream: Stream) -> FeatureRecipe:
    return parse(FeatureRecipe, stream.recipe, "recipe.json: streams")


def _extractor(stream: Stream, folder: Path, trust_code: bool) -> Extractor:
    recipe = _recipe(stream)
    if recipe.backbone.type == "custom" and not trust_code:
        raise PosvcError(
            f"{folder} needs the custom backbone {recipe.backbone.model}, which is code. "
            "If you trust it, add --trust-code (trust_code=True in Python)."
        )
    recipe = with_bundled_files(recipe, folder)
    fetch(recipe.backbone)
    return Extractor(recipe, stream.producer)
