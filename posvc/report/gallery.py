"""Small pictures of a few clips, made by a job of their own so that the report needs no decoder."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from posvc.datasets.clips import Video
from posvc.errors import PosvcError
from posvc.extraction.gallery import clip_pictures
from posvc.report.pictures import Strip, data_address, write_strips
from posvc.settings.video import FlowSettings


def make_gallery(videos: Sequence[Video], flow: FlowSettings | None, output: Path) -> None:
    strips = {
        segment.clip: clip_strip(video.path, flow, segment.start, segment.end)
        for video in videos
        for segment in video.segments
    }
    write_strips(output, strips)


def clip_strip(
    path: Path | None,
    flow: FlowSettings | None,
    start: float | None = None,
    end: float | None = None,
) -> Strip:
    if path is None:
        return Strip([], [], "This clip has no video file.")
    try:
        pictures = clip_pictures(path, start, end, flow=flow)
    except PosvcError as error:
        return Strip([], [], str(error))
    return Strip(list(map(_jpeg, pictures.frames)), list(map(_jpeg, pictures.flow)), "")


def _jpeg(pixels: np.ndarray) -> str:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=85)
    return data_address("image/jpeg", buffer.getvalue())
