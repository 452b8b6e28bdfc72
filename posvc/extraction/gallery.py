"""A few small pictures of a clip and of its flow, for the report."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from posvc.datasets.clips import Segment, Video
from posvc.extraction.flow import FlowTrack, flow_indices
from posvc.extraction.tracks import DecodedTrack
from posvc.settings.video import FlowSettings, FrameRequest
from posvc.store.flow_codec import decode_flow
from posvc.store.frames import Frame
from posvc.video.limits import BadVideo
from posvc.video.sampling import clip_indices

MIN_FULL_SPEED = 1.0  # pixels a frame, so that a still scene's noise stays pale


@dataclass(frozen=True)
class Pictures:
    """RGB arrays of one size. In `flow`, hue is direction and white is standing still."""

    frames: list[Frame]
    flow: list[Frame]


def clip_pictures(
    path: Path,
    start: float | None,
    end: float | None,
    count: int = 4,
    short_side: int = 128,
    flow: FlowSettings | None = None,
    folder_fps: float | None = None,
) -> Pictures:
    video = Video(path.name, path, (Segment(path.name, start, end),), folder_fps)
    request = FrameRequest("rgb", short_side, count=count)
    stills = DecodedTrack(video, request, threads=1)
    indices = clip_indices(video.segments, stills.seconds, request).get(path.name)
    if indices is None:
        raise BadVideo(f"{path} ends before the clip that starts at {start} s. Correct the start.")
    frames = list(stills.read(indices))
    height, width, _ = frames[0].shape
    pictures = _paint(_flow_fields(video, flow, count)) if flow else []
    return Pictures(frames, [np.asarray(cv2.resize(p, (width, height))) for p in pictures])


def _flow_fields(video: Video, settings: FlowSettings, count: int) -> np.ndarray:
    """(count, H, W, 2) in pixels, from the middles of equal parts of the clip."""
    track = FlowTrack(DecodedTrack(video, settings.frames, threads=1), "cpu", settings.median, 1)
    (frames,) = clip_indices(video.segments, track.seconds, settings.frames).values()
    span = flow_indices(frames, track.length)
    chosen = [span[int((part + 0.5) * len(span) / count)] for part in range(count)]
    distinct = sorted(set(chosen))
    fields = dict(zip(distinct, track.read(distinct), strict=True))
    return decode_flow(np.stack([fields[index] for index in chosen]))


def _paint(fields: np.ndarray) -> list[np.ndarray]:
    x, y = fields[..., 0], fields[..., 1]
    speed = np.hypot(x, y)
    hue = np.arctan2(y, x) / (2 * np.pi) % 1
    saturation = np.minimum(speed / max(MIN_FULL_SPEED, np.percentile(speed, 99)), 1)
    colours = (np.stack([hue, saturation, np.ones_like(hue)], -1) * 255).astype(np.uint8)
    return [cv2.cvtColor(picture, cv2.COLOR_HSV2RGB_FULL) for picture in colours]
