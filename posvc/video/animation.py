"""An animated WebP as a video. FFmpeg reads only still ones, so Pillow decodes it."""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from io import BytesIO
from itertools import accumulate
from pathlib import Path

from av.video.frame import VideoFrame
from PIL import Image

from posvc.video.container import check_file
from posvc.video.frame_folder import upright_frame
from posvc.video.limits import BadVideo, check_duration, check_size

# Browsers take a frame of 10 ms or less for one whose duration was left unset.
UNSET_MS, USUAL_MS = 10, 100


class Animation:
    """It plays once, however often its header asks for."""

    def __init__(self, path: Path) -> None:
        check_file(path)
        self.path = path
        durations = []
        for name, head in _chunks(path):
            if name == b"VP8X":
                width, height = (1 + int.from_bytes(head[n : n + 3], "little") for n in (4, 7))
                check_size(path, width, height, 1)
            elif name == b"ANMF":
                durations.append(int.from_bytes(head[12:15], "little"))
        if not durations:
            raise BadVideo(f"{path} has no frames. Get a new copy.")
        durations = [ms if ms > UNSET_MS else USUAL_MS for ms in durations]
        *self._changes, self.seconds = (ms / 1000 for ms in accumulate(durations))
        self.fps, self.period = len(durations) / self.seconds, min(durations) / 1000
        check_duration(path, self.seconds)

    def index(self, time: float) -> int:
        return bisect_right(self._changes, time)

    def frame(self, index: int) -> VideoFrame:
        self._picture.seek(index)
        return upright_frame(self._picture)

    @cached_property
    def _picture(self) -> Image.Image:
        return Image.open(BytesIO(self.path.read_bytes()), formats=["WEBP"])


def _chunks(path: Path) -> Iterator[tuple[bytes, bytes]]:
    """Each RIFF chunk's name and first bytes. Pillow tells a duration only by decoding."""
    with path.open("rb") as file:
        _, size, _ = struct.unpack("<4sI4s", file.read(12))
        while (start := file.tell()) < size:
            name, length = struct.unpack("<4sI", file.read(8))
            if not name.strip(b"\0"):
                raise BadVideo(f"{path} is truncated: its end is blank. Get a new copy.")
            yield name, file.read(16)
            file.seek(start + 8 + length + length % 2)
