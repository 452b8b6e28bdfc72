"""Features of videos outside the workflow, made the way a trained model's were."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from posvc.backbones.load import load_backbone, precision_problem
from posvc.backbones.runner import ClipFailure
from posvc.datasets.clips import Segment, Video
from posvc.errors import PosvcError
from posvc.extraction.clips import ClipEncoder
from posvc.extraction.flow import FlowTrack
from posvc.extraction.tracks import Track
from posvc.flow.backends import backend_problem, resolve_backend
from posvc.flow.interface import usable_cores
from posvc.machine.gpus import gpu_problem
from posvc.settings.video import FeatureRecipe, FlowSettings, FrameRequest
from posvc.video.footage import Footage
from posvc.video.limits import BadVideo
from posvc.video.pixels import Frame
from posvc.video.sampling import track_times


class Extractor:
    """Follows `producer` in precision and flow backend, as far as this machine can."""

    def __init__(
        self, recipe: FeatureRecipe, producer: Mapping[str, Any], threads: int | None = None
    ) -> None:
        if recipe.backbone.inputs == "features":
            raise PosvcError(
                f"This model was trained on imported features ({recipe.name}), which posvc cannot "
                "make from a video. Use a model that was trained on a backbone's features."
            )
        if problem := gpu_problem():
            warnings.warn(f"Captioning on the CPU. {problem}", stacklevel=1)
        precision = "float32" if precision_problem(producer["precision"]) else producer["precision"]
        backbone = load_backbone(recipe.backbone, precision)
        if backbone.weights_name != producer.get("weights", backbone.weights_name):
            raise PosvcError(
                f"This model's {recipe.name} features came from the weights {producer['weights']}, "
                f"and this machine has {backbone.weights_name}. Put the first in their place."
            )
        self._recipe, self._backbone, self._threads = recipe, backbone, threads or usable_cores()
        self._backend = recipe.flow and _flow_backend(recipe.flow, producer["flow_backend"])
        self.width = backbone.width

    def features(
        self,
        path: Path,
        start: float | None = None,
        end: float | None = None,
        folder_fps: float | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sequence (at most steps, C) and the map (C', grid, grid) of a video or a stretch."""
        (made,) = self.of_spans(Footage(path, folder_fps), [(start, end)])
        return made

    def of_spans(
        self, footage: Footage, spans: Sequence[tuple[float | None, float | None] | None]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The `features` of each span, lazily. Spans that follow each other share one pass."""
        recipe = self._recipe

        def open_track(video: Video) -> Track:
            assert recipe.frames, "a backbone that reads video has a frame request"
            track = _FootageTrack(footage, video.segments, recipe.frames, self._threads)
            if recipe.flow and self._backend:
                return FlowTrack(track, self._backend, recipe.flow.median, self._threads)
            return track

        segments = (Segment(f"{footage.name} #{n}", *span or ()) for n, span in enumerate(spans, 1))
        video = Video(footage.name, footage.path, tuple(segments))
        for result in ClipEncoder(recipe, self._backbone, open_track).encode([video]):
            if isinstance(result, ClipFailure):
                raise BadVideo(result.reason)
            yield result.sequence, result.map


class _FootageTrack:
    def __init__(
        self, footage: Footage, segments: Sequence[Segment], request: FrameRequest, threads: int
    ) -> None:
        self._reader = footage.reader(request, threads)
        self._times = track_times(segments, self._reader.seconds, request)
        self.seconds, self.length = self._reader.seconds, len(self._times)

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        return self._reader.at(self._times[index] for index in indices)


def _flow_backend(settings: FlowSettings, used: str) -> str:
    unavailable = backend_problem(used, settings.median)
    return resolve_backend("auto", settings.median) if unavailable else used
