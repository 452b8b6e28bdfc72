"""A trained model with its recipe: video in, sentence out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Self

from posvc.backbones.weights import fetch, needs_download
from posvc.errors import PosvcError
from posvc.extraction.single import Extractor
from posvc.files import expand_home
from posvc.inference.captions import caption_videos
from posvc.inference.checks import check_run, try_out
from posvc.inference.folder import TrainedModel, load_models
from posvc.inference.request import parse_request
from posvc.inference.traces import describe_caption
from posvc.model_folder import read_manifest, with_bundled_files
from posvc.models.batch import Videos
from posvc.models.recipe import RECIPE, Stream, damaged
from posvc.settings.backbones import BackboneSettings
from posvc.settings.load import load_config
from posvc.settings.parse import parse
from posvc.settings.search import SearchSettings
from posvc.settings.video import FeatureRecipe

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
    def load(
        cls,
        folder: AnyPath,
        *more: AnyPath,
        trust_code: bool = False,
        allow_download: bool = False,
    ) -> Self:
        """Several folders make an ensemble. They are checked whole before anything is fetched.

        A custom backbone or model family is Python code, and runs only with `trust_code`. Missing
        weights of a backbone are fetched if posvc ships it, or else with `allow_download`.
        """
        folder = expand_home(folder)
        manifests = [read_manifest(expand_home(each)) for each in (folder, *more)]
        runs = [run for folders, _ in manifests for run in folders]
        features, *_ = [check_run(run) for run in runs]
        features = [with_bundled_files(recipe, Path(folder)) for recipe in features]
        for recipe in features:
            _check_consent(recipe.backbone, Path(folder), trust_code, allow_download)
        members = load_models(runs, trust_code=trust_code)
        for member in members:
            try_out(member)
        streams = zip(features, members[0].recipe.streams, strict=True)
        extractors = [_extractor(recipe, stream) for recipe, stream in streams]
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
        folder_fps: float | None = None,
    ) -> list[Caption]:
        """One caption, or up to `diverse` in different syntax. An edit is written "2=ADJ".

        `video` may be a folder of numbered frames, at `folder_fps` frames a second.
        """
        if folder_fps is not None and not 0 < folder_fps < math.inf:
            raise PosvcError(f"The rate of a folder's frames must be above 0, not {folder_fps}.")
        request = parse_request(pos, replace, insert, strict, diverse)
        first, networks = self._members[0], [member.model for member in self._members]
        features = self._features(Path(video), folder_fps)
        (found,) = caption_videos(networks, first.vocabulary, features, self._search, request)
        return [
            Caption(str(video), c.text, " ".join(c.pos), describe_caption(first, features, c))
            for c in found
        ]

    def explain(self, captions: Sequence[Caption], page: AnyPath) -> None:
        """Write a web page that shows what the model did at each word of its `captions`."""
        from posvc.report.page import write_explanation

        recipes = (parse(FeatureRecipe, each.recipe) for each in self._members[0].recipe.streams)
        flow = next((recipe.flow for recipe in recipes if recipe.flow), None)
        write_explanation([(Path(each.video), each.trace) for each in captions], flow, Path(page))

    def _features(self, video: Path, folder_fps: float | None) -> Videos:
        first = self._members[0]
        made = [extractor.features(video, folder_fps=folder_fps) for extractor in self._extractors]
        streams = [grid if first.family.reads == "map" else sequence for sequence, grid in made]
        for array, stream in zip(streams, first.recipe.streams, strict=True):
            channels = array.shape[0 if first.family.reads == "map" else 1]
            if channels != stream.width:
                fault = f"Its backbone gives {channels} channels, not {stream.width}."
                raise damaged(first.folder / RECIPE, fault)
        return Videos.of([streams]).to(first.device)


def _extractor(recipe: FeatureRecipe, stream: Stream) -> Extractor:
    fetch(recipe.backbone)
    producer = dict(stream.producer)
    if recipe.backbone.source_file:  # The weights' name begins with where this file then was.
        then, now = stream.recipe["backbone"]["model"], str(recipe.backbone.model)
        producer["weights"] = str(producer.get("weights")).replace(f"{then} (", f"{now} (", 1)
    return Extractor(recipe, producer)


def _check_consent(
    backbone: BackboneSettings, folder: Path, trust_code: bool, allow_download: bool
) -> None:
    if backbone.type == "custom" and not trust_code:
        raise PosvcError(
            f"{folder} needs the custom backbone {backbone.model}, which is code. "
            "If you trust it, add --trust-code (trust_code=True in Python)."
        )
    if needs_download(backbone) and not allow_download and not _shipped(backbone):
        source = backbone.weights_url or f"the {backbone.type} model {backbone.model}"
        raise PosvcError(
            f"{folder} needs a download that it chose itself: {source}. "
            "If you agree, add --allow-download (allow_download=True in Python)."
        )


def _shipped(backbone: BackboneSettings) -> bool:
    """Whether its weights are the published ones of a network in posvc's own config.yaml."""
    networks = {(each.type, each.model) for each in load_config({}).backbones.values()}
    return not backbone.weights_url and (backbone.type, backbone.model) in networks
