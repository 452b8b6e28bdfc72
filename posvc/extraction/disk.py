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
from posvc.datasets.releases import RELEASES
from posvc.errors import PosvcError
from posvc.settings.video import FeatureRecipe, FlowSettings, FrameRequest
from posvc.video.sampling import scaled_size

Stored = FrameRequest | FlowSettings | FeatureRecipe

# Stored size over raw size, as measured on MSVD clips.
FRAME_RATIO = 0.45
FLOW_RATIO = 0.12
# A backbone's width is only known once it runs. This is the widest of the papers' maps.
ASSUMED_WIDTH = 2048
TOWER_WIDTH = 64 * 576  # A vision tower's vector holds all of a frame's tokens.
USUAL_SIZE = (640, 360)  # where no video is at hand
STORES = {FrameRequest: "frames", FlowSettings: "flow", FeatureRecipe: "features"}


@dataclass(frozen=True)
class Footage:
    clips: int
    seconds: float  # 0 if neither the annotations nor a video tells
    sizes: tuple[tuple[int, int], ...]  # of some videos

    @classmethod
    def published(cls, kind: str, clips: int | None = None) -> "Footage":
        """Of a published dataset, or of so many of its clips, with none of it at hand."""
        whole = RELEASES[kind].extent
        clips = clips or whole.clips
        return cls(clips, whole.hours * 3600 * clips / whole.clips, whole.sizes)

    def bytes_of(self, stored: Stored) -> int:
        if isinstance(stored, FeatureRecipe):
            width = TOWER_WIDTH if stored.backbone.type == "vision_tower" else ASSUMED_WIDTH
            return self.clips * (stored.steps * width + stored.grid**2 * ASSUMED_WIDTH) * 4
        if isinstance(stored, FlowSettings):
            return round(self.pixels(stored.frames) * 2 * FLOW_RATIO)
        return round(self.pixels(stored) * (3 if stored.colour == "rgb" else 1) * FRAME_RATIO)

    def frames(self, request: FrameRequest) -> float:
        return self.seconds * request.fps if request.fps else self.clips * (request.count or 1)

    def pixels(self, request: FrameRequest) -> float:
        return self.frames(request) * fmean(prod(scaled_size(*s, request)) for s in self.sizes)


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
    usual = Footage.published(kind, clips) if kind in RELEASES else Footage(0, 0, (USUAL_SIZE,))
    return Footage(clips, seconds or usual.seconds, sizes or usual.sizes)


def kept(recipes: Sequence[FeatureRecipe], keep: str) -> list[Stored]:
    frames = [recipe.frames for recipe in recipes if keep == "all"]
    flows = [recipe.flow for recipe in recipes if keep != "features"]
    return [stored for stored in dict.fromkeys([*frames, *flows, *recipes]) if stored]


def check_space(
    folder: Path,
    needs: Mapping[Stored, float],
    stored: int,
    promised: float = 0,
    to: str = "the datasets above",
) -> tuple[bool, str]:
    """Whether `needs` fit, of which `stored` bytes are there already; and that in words.

    `promised` bytes of the free space will go `to` something else.
    """
    parts = {name: sum(n for s, n in needs.items() if type(s) is t) for t, name in STORES.items()}
    free = max(0, round(free_bytes(folder) - promised))
    after = f" after {to}" if promised else ""
    total, listed = sum(parts.values()), ", ".join(f"{s} {readable(n)}" for s, n in parts.items())
    text = (
        f"{folder.name} needs about {readable(total)} of disk ({listed}). "
        f"{readable(stored)} is stored, and {readable(free)} is free{after}."
    )
    if total - stored <= free:
        return True, text
    cures = ["free some space", "work on a larger disk (--directory)"]
    if stores := [str(folder / s) for s in ("frames", "flow") if any(folder.glob(f"{s}/*/*.h5"))]:
        cures.insert(0, f"delete {' and '.join(stores)}, which no finished result needs")
    for keep, spared in ("flow", ["frames"]), ("features", ["frames", "flow"]):
        less = total - sum(parts[store] for store in spared)
        if parts[spared[-1]] and less - stored <= free:
            cures.insert(0, f"set 'keep: {keep}' under datasets.{folder.name} ({readable(less)})")
    return False, (
        f"{text} That is too little. Either {', or '.join(cures)}. "
        "If the estimate is too high for your videos, set check_disk=false."
    )


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(nearest_existing(folder)).free


def nearest_existing(folder: Path) -> Path:
    return next(place for place in (folder, *folder.parents) if place.exists())


def readable(count: float) -> str:
    return tqdm.format_sizeof(count, "B")
