"""A trained model with its recipe: video in, sentence out."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import groupby, islice
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack, overload

from posvc.errors import PosvcError
from posvc.extraction.single import Extractor
from posvc.files import expand_home
from posvc.inference.captions import caption_videos
from posvc.inference.default_model import untrained_experiment
from posvc.inference.loading import load_folders, load_untrained
from posvc.inference.options import LONGEST_SPAN, Options, check_timed, parse_options
from posvc.inference.traces import describe_caption
from posvc.inference.video_features import FeatureMaker, VideoFeatures
from posvc.models.features import clips_per_batch
from posvc.models.folder.trained import TrainedModel
from posvc.settings.parse import parse
from posvc.settings.search import SearchSettings
from posvc.settings.video import FeatureRecipe
from posvc.text.readable import readable
from posvc.video.footage import ARRAY_NAME, Footage, Source

AnyPath = str | PathLike[str]
Video = Source | VideoFeatures
Many = list[Video] | tuple[Video, ...]

BATCH_HYPOTHESES = 80  # videos times the beam's width


@dataclass(frozen=True)
class Caption:
    video: str
    caption: str
    pos: str  # the tags that were asked for, or else the model's own, between spaces
    trace: dict[str, Any] = field(repr=False, compare=False)  # the model's signals at each word
    score: float = field(default=math.nan, compare=False)  # the logarithm of its probability
    start: float | None = None  # in seconds; None for a whole video
    end: float | None = None

    def __str__(self) -> str:
        return self.caption


class Asked(TypedDict, total=False):
    """The keywords of `caption`, `captions` and `timed`, named as `posvc caption`'s options are."""

    replace: Sequence[str]  # an edit is written "2=ADJ"
    insert: Sequence[str]
    strict: bool
    diverse: int | None
    beam: int | None
    n_best: int | None
    include: str | Sequence[str]
    start: float | None
    end: float | None
    fps: float | None  # of an array, or of a folder of numbered frames
    folder_fps: float | None  # the same


class Captioner:
    """Captions videos with one model or an ensemble. Make one with `Captioner.load`.

    A video is a file, a folder of numbered frames, a uint8 RGB array (frames, height, width, 3),
    or what `features` gave. A list of videos is taken in batches, and gives a list of results.
    """

    def __init__(
        self,
        members: Sequence[TrainedModel],
        extractors: Sequence[Extractor],
        search: SearchSettings,
    ) -> None:
        self._members = members
        self._maker = FeatureMaker(members[0], extractors)
        self._search = search

    @classmethod
    def load(
        cls,
        folder: AnyPath | None = None,
        *more: AnyPath,
        trust_code: bool = False,
        allow_download: bool = False,
        frames: int | None = None,
        prompt: str | None = None,
    ) -> Self:
        """Several folders make an ensemble. They are checked whole before anything is fetched.

        A custom backbone or model family is Python code, and runs only with `trust_code`. Missing
        weights of a backbone are fetched if posvc ships it, or else with `allow_download`.

        `folder` may also be an image-text-to-text checkpoint's folder or name on the hub, and
        without it, it is posvc's choice of one. Only these take `frames` and `prompt`.
        """
        names = [] if folder is None else [folder, *more]
        if experiment := untrained_experiment(names, frames, prompt, allow_download):
            return cls(*load_untrained(experiment))
        return cls(*load_folders(list(map(expand_home, names)), trust_code, allow_download))

    @overload
    def caption(self, video: Video, pos: str | None = None, **asked: Unpack[Asked]) -> Caption: ...
    @overload
    def caption(
        self, video: Many, pos: str | None = None, **asked: Unpack[Asked]
    ) -> list[Caption]: ...
    def caption(
        self, video: Video | Many, pos: str | None = None, **asked: Unpack[Asked]
    ) -> Caption | list[Caption]:
        """`pos` is a template such as "NUM NOUN VERB VERB", or a prefix that ends in "..."."""
        if isinstance(video, list | tuple):
            return [found[0] for found in self.captions(video, pos, **asked)]
        return self.captions(video, pos, **asked)[0]

    @overload
    def captions(
        self, video: Video, pos: str | None = None, **asked: Unpack[Asked]
    ) -> list[Caption]: ...
    @overload
    def captions(
        self, video: Many, pos: str | None = None, **asked: Unpack[Asked]
    ) -> list[list[Caption]]: ...
    def captions(
        self, video: Video | Many, pos: str | None = None, **asked: Unpack[Asked]
    ) -> list[Caption] | list[list[Caption]]:
        """One caption, or up to `n_best` by falling score, or up to `diverse` in other syntax."""
        options, start, end, fps = _read(pos, **asked)
        videos = video if isinstance(video, list | tuple) else [video]
        features = (self._maker.of(each, start, end, fps) for each in videos)
        found = list(self._write(features, options))
        return found if isinstance(video, list | tuple) else found[0]

    def timed(
        self,
        video: Source,
        pos: str | None = None,
        *,
        longest: float = LONGEST_SPAN,
        **asked: Unpack[Asked],
    ) -> Iterator[Caption]:
        """A caption for each shot, or for each part of one that lasts over `longest` seconds.

        Their times are on a player's clock, which may start before the first frame.
        """
        from posvc.video.shots import cut_into_spans  # OpenCV, which nothing else here needs

        options, start, end, fps = _read(pos, **asked)
        check_timed(options, longest)
        if isinstance(video, list | tuple | VideoFeatures):
            raise PosvcError("Timed captions are cut from one video. Give a path or an array.")
        footage = Footage(video, fps)
        spans = cut_into_spans(footage, footage.span(start, end), longest)
        written = self._write(self._maker.of_spans(footage, spans), options)
        return _join_equal(_delayed(caption, footage.delay) for (caption,) in written)

    def features(
        self,
        video: Source,
        *,
        start: float | None = None,
        end: float | None = None,
        fps: float | None = None,
    ) -> VideoFeatures:
        """The slow part of captioning. Pass the result in place of the video, many times."""
        return self._maker.of(video, start, end, fps)

    def explain(self, captions: Sequence[Caption], page: AnyPath) -> None:
        """Write a web page that shows what the model did at each word of its `captions`."""
        from posvc.report.page import write_explanation

        if any(each.video == ARRAY_NAME or each.start is not None for each in captions):
            raise PosvcError("Only captions of whole files or folders can be explained.")
        recipes = (parse(FeatureRecipe, each.recipe) for each in self._members[0].recipe.streams)
        flow = next((recipe.flow for recipe in recipes if recipe.flow), None)
        traces = [(expand_home(each.video), each.trace) for each in captions]
        write_explanation(traces, flow, Path(page))

    def _write(self, videos: Iterator[VideoFeatures], options: Options) -> Iterator[list[Caption]]:
        first, networks = self._members[0], [member.model for member in self._members]
        search = options.search(self._search)
        asked = search, options.request, options.n_best, options.include
        size = clips_per_batch(first.recipe.streams, BATCH_HYPOTHESES // search.beam)
        while batch := list(islice(videos, size)):
            stacked = self._maker.stacked(batch)
            written = caption_videos(networks, first.vocabulary, stacked, *asked)
            for row, found in enumerate(written):
                name, span = batch[row].video, batch[row].span or ()
                traces = (describe_caption(first, stacked.alone(row), each) for each in found)
                yield [
                    Caption(
                        name, readable(each.words), " ".join(each.pos), trace, each.score, *span
                    )
                    for each, trace in zip(found, traces, strict=True)
                ]


def _read(
    pos: str | None,
    *,
    start: float | None = None,
    end: float | None = None,
    fps: float | None = None,
    folder_fps: float | None = None,
    **options: Any,
) -> tuple[Options, float | None, float | None, float | None]:
    return parse_options(pos, **options), start, end, folder_fps if fps is None else fps


def _delayed(caption: Caption, seconds: float) -> Caption:
    return replace(caption, start=(caption.start or 0) + seconds, end=(caption.end or 0) + seconds)


def _join_equal(captions: Iterable[Caption]) -> Iterator[Caption]:
    """Neighbours with the same words become one, with the tags and score of the likeliest."""
    return (reduce(_join, equal) for _, equal in groupby(captions, lambda each: each.caption))


def _join(first: Caption, second: Caption) -> Caption:
    likelier = max(first, second, key=lambda each: each.score)
    return replace(likelier, start=first.start, end=second.end)
