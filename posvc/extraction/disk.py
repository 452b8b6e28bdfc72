"""Estimates of the disk space that a dataset's frames, flow and features will take."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import prod
from statistics import fmean

from posvc.datasets.clips import Video
from posvc.settings.video import FeatureRecipe, FlowSettings, FrameRequest
from posvc.video.limits import BadVideo
from posvc.video.sampling import scaled_size

# Stored size over raw size, as measured on MSVD clips.
FRAME_RATIO = 0.45
FLOW_RATIO = 0.12
# A backbone's width is only known once it runs. This is the widest of the papers' maps.
ASSUMED_WIDTH = 2048


@dataclass(frozen=True)
class Footage:
    videos: int
    clips: int
    sample: tuple[tuple[int, int, float], ...]  # width, height and seconds of some videos


def measure_videos(videos: Sequence[Video], limit: int = 20) -> Footage:
    """Read the headers of at most `limit` videos, spread over those that have a file."""
    from posvc.video.probe import probe

    paths = [video.path for video in videos if video.path]
    sample = []
    for path in paths[:: len(paths) // limit + 1]:
        with suppress(BadVideo):
            facts = probe(path)
            sample.append((facts.width, facts.height, facts.seconds))
    sized = tuple(facts for facts in sample if facts[0] and facts[1])
    return Footage(len(paths), sum(len(video.segments) for video in videos), sized)


def frames_bytes(footage: Footage, request: FrameRequest) -> int:
    channels = 3 if request.colour == "rgb" else 1
    return round(_pixels(footage, request) * channels * FRAME_RATIO)


def flow_bytes(footage: Footage, settings: FlowSettings) -> int:
    return round(_pixels(footage, settings.frames) * 2 * FLOW_RATIO)


def feature_bytes(footage: Footage, recipe: FeatureRecipe) -> int:
    return footage.clips * (recipe.steps + recipe.grid**2) * ASSUMED_WIDTH * 4


def _pixels(footage: Footage, request: FrameRequest) -> float:
    """Over all frames of the dataset; 0 if no video could be read."""
    if not footage.sample:
        return 0
    sized = [(prod(scaled_size(w, h, request)), seconds) for w, h, seconds in footage.sample]
    if request.fps:
        return footage.videos * request.fps * fmean(area * seconds for area, seconds in sized)
    return footage.clips * (request.count or 1) * fmean(area for area, _ in sized)
