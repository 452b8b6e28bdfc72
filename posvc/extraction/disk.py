"""Estimates of the disk space that a dataset's frames, flow and features will take."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import prod
from pathlib import Path
from statistics import fmean

from tqdm import tqdm

from posvc.datasets.clips import Video
from posvc.errors import PosvcError
from posvc.settings.video import FeatureRecipe, FlowSettings, FrameRequest
from posvc.video.sampling import scaled_size

Stored = FrameRequest | FlowSettings | FeatureRecipe

# Stored size over raw size, as measured on MSVD clips.
FRAME_RATIO = 0.45
FLOW_RATIO = 0.12
# A backbone's width is only known once it runs. This is the widest of the papers' maps.
ASSUMED_WIDTH = 2048
# Where no video is at hand. Every clip of MSR-VTT has that size.
ASSUMED_SIZES, USUAL_SIZE = {"msrvtt": (320, 240)}, (640, 360)
_STORES = {FrameRequest: "frames", FlowSettings: "flow", FeatureRecipe: "features"}


@dataclass(frozen=True)
class Footage:
    clips: int
    seconds: float  # 0 if neither the annotations nor a video tells
    sizes: tuple[tuple[int, int], ...]  # of some videos

    def bytes_of(self, stored: Stored) -> int:
        if isinstance(stored, FeatureRecipe):
            return self.clips * (stored.steps + stored.grid**2) * ASSUMED_WIDTH * 4
        if isinstance(stored, FlowSettings):
            return round(self.pixels(stored.frames) * 2 * FLOW_RATIO)
        return round(self.pixels(stored) * (3 if stored.colour == "rgb" else 1) * FRAME_RATIO)

    def pixels(self, request: FrameRequest) -> float:
        frames = self.seconds * request.fps if request.fps else self.clips * (request.count or 1)
        return frames * fmean(prod(scaled_size(*size, request)) for size in self.sizes)


def measure_videos(
    videos: Sequence[Video], seconds: float | None = None, kind: str = "table", limit: int = 20
) -> Footage:
    """`seconds` is the annotations' total. At most `limit` videos are opened, for the rest."""
    from posvc.video.probe import probe

    present = [(video.path, video.folder_fps) for video in videos if video.path]
    sample = []
    for path, folder_fps in present[:: len(present) // limit + 1]:
        with suppress(PosvcError):
            sample.append(probe(path, folder_fps))
    sizes = tuple((facts.width, facts.height) for facts in sample if facts.width and facts.height)
    if not seconds and sample:
        seconds = len(videos) * fmean(facts.seconds for facts in sample)
    clips = sum(len(video.segments) for video in videos)
    return Footage(clips, seconds or 0, sizes or (ASSUMED_SIZES.get(kind, USUAL_SIZE),))


def kept(recipes: Sequence[FeatureRecipe], keep: str) -> list[Stored]:
    frames = [recipe.frames for recipe in recipes if keep == "all"]
    flows = [recipe.flow for recipe in recipes if keep != "features"]
    return [stored for stored in dict.fromkeys([*frames, *flows, *recipes]) if stored]


def check_space(
    folder: Path, needs: Mapping[Stored, float], stored: int, promised: float = 0
) -> tuple[bool, str]:
    """Whether `needs` fit, of which `stored` bytes are there already; and that in words.

    `promised` bytes of the free space will go to the datasets before this one.
    """
    parts = {name: sum(n for s, n in needs.items() if type(s) is t) for t, name in _STORES.items()}
    free = shutil.disk_usage(next(p for p in (folder, *folder.parents) if p.exists())).free
    free = max(0, round(free - promised))
    after = " after the datasets above" if promised else ""
    total, listed = sum(parts.values()), ", ".join(f"{s} {_size(n)}" for s, n in parts.items())
    text = (
        f"{folder.name} needs about {_size(total)} of disk ({listed}). "
        f"{_size(stored)} is stored, and {_size(free)} is free{after}."
    )
    if total - stored <= free:
        return True, text
    cures = ["free some space", "work on a larger disk (--directory)"]
    for keep, spared in ("flow", ["frames"]), ("features", ["frames", "flow"]):
        less = total - sum(parts[store] for store in spared)
        if parts[spared[-1]] and less - stored <= free:
            cures.insert(0, f"set 'keep: {keep}' under datasets.{folder.name} ({_size(less)})")
    return False, (
        f"{text} That is too little. Either {', or '.join(cures)}. "
        "If the estimate is too high for your videos, set check_disk=false."
    )


def _size(count: float) -> str:
    return tqdm.format_sizeof(count, "B")
