"""Features of video files outside the workflow, made the way a trained model's were."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from posvc.backbones.load import load_backbone, precision_problem
from posvc.backbones.runner import ClipFailure
from posvc.datasets.clips import Segment, Video
from posvc.errors import PosvcError
from posvc.extraction.clips import ClipEncoder, streamed_tracks
from posvc.flow.backends import backend_problem, resolve_backend
from posvc.flow.interface import usable_cores
from posvc.gpus import gpu_problem
from posvc.settings.video import FeatureRecipe, FlowSettings
from posvc.video.limits import BadVideo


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
        if backbone.weights_name != producer["weights"]:
            raise PosvcError(
                f"This model's {recipe.name} features came from the weights {producer['weights']}, "
                f"and this machine has {backbone.weights_name}. Put the first in their place."
            )
        backend = _flow_backend(recipe.flow, producer["flow_backend"]) if recipe.flow else None
        tracks = streamed_tracks(recipe, backend, threads or usable_cores())
        self._encoder = ClipEncoder(recipe, backbone, tracks)

    def features(
        self,
        path: Path,
        start: float | None = None,
        end: float | None = None,
        folder_fps: float | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sequence (at most steps, C) and the map (C', grid, grid) of a video or a stretch."""
        (result,) = self._encoder.encode(
            [Video(path.name, path, (Segment(path.name, start, end),), folder_fps)]
        )
        if isinstance(result, ClipFailure):
            raise BadVideo(result.reason)
        return result.sequence, result.map


def _flow_backend(settings: FlowSettings, used: str) -> str:
    unavailable = backend_problem(used, settings.median)
    return resolve_backend("auto", settings.median) if unavailable else used
