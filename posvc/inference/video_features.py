"""A model's features of any footage, made once and kept for further requests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from posvc.errors import PosvcError
from posvc.extraction.single import Extractor
from posvc.files import file_state
from posvc.models.batch import Videos
from posvc.models.folder.recipe import Stream, damaged_recipe
from posvc.models.folder.trained import TrainedModel
from posvc.video.footage import Footage, Source
from posvc.video.spans import Span

REMEMBERED_FILES = 64


@dataclass(frozen=True, eq=False)
class VideoFeatures:
    """Stands in for its video with any model that reads the same features."""

    video: str
    span: Span | None  # None for the whole video
    arrays: tuple[np.ndarray, ...] = field(repr=False)  # one for each stream
    made_for: tuple[str, tuple[Stream, ...]] = field(repr=False)  # `reads`, and the streams


class FeatureMaker:
    def __init__(self, trained: TrainedModel, extractors: Sequence[Extractor]) -> None:
        self._trained, self._extractors = trained, extractors
        self._made_for = trained.family.reads, trained.recipe.streams
        self._remembered = lru_cache(REMEMBERED_FILES)(self._of_file)

    def of(
        self,
        video: Source | VideoFeatures,
        start: float | None,
        end: float | None,
        fps: float | None,
    ) -> VideoFeatures:
        if isinstance(video, VideoFeatures):
            return self._checked(video, (start, end) != (None, None))
        footage = Footage(video, fps)
        if not footage.is_file:  # Nothing cheap tells whether a folder or an array has changed.
            return self._make(footage, start, end)
        return self._remembered(footage.name, file_state(footage.path), start, end)

    def of_spans(self, footage: Footage, spans: Sequence[Span | None]) -> Iterator[VideoFeatures]:
        """Lazily, from one pass over the video for each stream."""
        passes = [extractor.of_spans(footage, spans) for extractor in self._extractors]
        is_map = self._trained.family.reads == "map"
        for span, *made in zip(spans, *passes, strict=True):
            arrays = tuple(grid if is_map else sequence for sequence, grid in made)
            for array, stream in zip(arrays, self._trained.recipe.streams, strict=True):
                if (channels := array.shape[0 if is_map else 1]) != stream.width:
                    fault = f"Its backbone gives {channels} channels, not {stream.width}."
                    raise damaged_recipe(self._trained.folder, fault)
            yield VideoFeatures(footage.name, span, arrays, self._made_for)

    def stacked(self, batch: Sequence[VideoFeatures]) -> Videos:
        return Videos.of([features.arrays for features in batch]).to(self._trained.device)

    def _of_file(
        self, name: str, state: object, start: float | None, end: float | None
    ) -> VideoFeatures:
        return self._make(Footage(name), start, end)

    def _make(self, footage: Footage, start: float | None, end: float | None) -> VideoFeatures:
        span = None if start is None and end is None else footage.span(start, end)
        (features,) = self.of_spans(footage, [span])
        return features

    def _checked(self, features: VideoFeatures, span_asked: bool) -> VideoFeatures:
        if span_asked:
            raise PosvcError("Features cannot be cut. Give start and end when you make them.")
        if features.made_for != self._made_for:
            raise PosvcError(
                f"These features of {features.video} are not those that {self._trained.folder} "
                "reads. Make them with its own Captioner."
            )
        return features
