"""Small pictures of a few clips, made by a job of their own so that the report needs no decoder."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from posvc.datasets.clips import Video
from posvc.files import read_versioned, write_versioned
from posvc.settings.video import FlowSettings
from posvc.video.limits import BadVideo

NO_VIDEO = "This clip has no video file."


@dataclass(frozen=True)
class Strip:
    """A clip's frames and flow as data addresses, or the reason why it has none."""

    frames: list[str]
    flow: list[str]
    problem: str


def make_gallery(videos: Sequence[Video], flow: FlowSettings | None, output: Path) -> None:
    strips = {
        segment.clip: clip_strip(video.path, flow, segment.start, segment.end, video.folder_fps)
        for video in videos
        for segment in video.segments
    }
    write_strips(output, strips)


def clip_strip(
    path: Path | None,
    flow: FlowSettings | None,
    start: float | None = None,
    end: float | None = None,
    folder_fps: float | None = None,
) -> Strip:
    from posvc.extraction.gallery import clip_pictures  # the decoder, which the page does without

    if path is None:
        return Strip([], [], NO_VIDEO)
    try:
        pictures = clip_pictures(path, start, end, flow=flow, folder_fps=folder_fps)
    except BadVideo as error:
        return Strip([], [], str(error))
    return Strip(list(map(_jpeg, pictures.frames)), list(map(_jpeg, pictures.flow)), "")


def write_strips(path: Path, strips: Mapping[str, Strip]) -> None:
    write_versioned(path, "gallery", 1, {"clips": strips})


def read_strips(path: Path) -> dict[str, Strip]:
    stored = read_versioned(path, "gallery", 1)["clips"]
    return {clip: Strip(**strip) for clip, strip in stored.items()}


def data_address(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _jpeg(pixels: np.ndarray) -> str:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=85)
    return data_address("image/jpeg", buffer.getvalue())
