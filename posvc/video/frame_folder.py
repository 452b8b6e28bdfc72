"""A folder of numbered pictures as one video."""

import re
import stat
from io import BytesIO
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
from av.video.frame import VideoFrame
from PIL import Image, ImageOps

from posvc.datasets.videos import NUMBERED_FRAME, is_animation
from posvc.video.limits import MAX_DAMAGED, BadVideo, check_duration, check_size, is_machine_fault

DEFAULT_FPS = 25.0
# Pillow picks a reader by content, and some of its others start outside programs.
PICTURE_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM")
STORED_FLOW = ("flow_x", "flow_y")  # action-recognition toolkits put it beside the frames


class FrameFolder:
    """The pictures follow each other at a steady rate, whatever gaps their numbers leave."""

    def __init__(self, path: Path, fps: float | None) -> None:
        self.path = path
        self.fps = fps or DEFAULT_FPS
        self._names = [file.name for file in _frames_in_order(path)]
        self.length = len(self._names)
        self.seconds = self.length / self.fps
        check_duration(path, self.seconds)
        self._damaged: set[int] = set()

    @property
    def period(self) -> float:
        return 1 / self.fps

    def index(self, time: float) -> int:
        return min(int(time * self.fps), self.length - 1)

    def frame(self, index: int) -> VideoFrame:
        """In place of a damaged picture, the nearest good one before it, or else after it."""
        for nearby in chain(range(index, -1, -1), range(index + 1, self.length)):
            try:
                return _read_picture(self.path / self._names[nearby])
            except BadVideo:
                raise
            # A damaged file can make Pillow raise nearly anything.
            except Exception as error:
                if is_machine_fault(error):
                    raise
                self._damaged.add(nearby)
            if len(self._damaged) > MAX_DAMAGED * self.length:
                break
        raise BadVideo(
            f"{self.path} is damaged: too many of its pictures cannot be read, such as "
            f"{self._names[min(self._damaged)]}. Get a new copy."
        )


def _frames_in_order(folder: Path) -> list[Path]:
    names = sorted(file.name for file in folder.iterdir())
    frames = [
        folder / name
        for name in names
        if NUMBERED_FRAME.fullmatch(name) and not name.startswith(STORED_FLOW)
    ]
    if not frames:
        raise BadVideo(
            f"{folder} is a folder, but not one of numbered frames. Give a video file, or a "
            "folder of pictures that are named like img_00001.jpg, img_00002.jpg."
        )
    frames.sort(key=_numbers)
    for before, after in pairwise(frames):
        if _numbers(before) == _numbers(after) or _words(before) != _words(after):
            raise BadVideo(
                f"{folder} holds more than one series of pictures, such as {before.name} and "
                f"{after.name}. Keep one video's frames in it, and move the others."
            )
    return frames


def _numbers(file: Path) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", file.stem)]


def _words(file: Path) -> list[str]:
    return re.split(r"\d+", file.stem.casefold())


def _read_picture(file: Path) -> VideoFrame:
    if not stat.S_ISREG(file.stat().st_mode):  # opening a pipe would wait for ever
        raise ValueError(file)
    if is_animation(file):
        raise BadVideo(f"{file.parent} holds videos, such as {file.name}, not frames. Name one.")
    # Read first, or an error of the disk would look like Pillow's own, of a damaged picture.
    with Image.open(BytesIO(file.read_bytes()), formats=PICTURE_FORMATS) as picture:
        check_size(file, picture.width, picture.height, 1)
        return upright_frame(picture)


def upright_frame(picture: Image.Image) -> VideoFrame:
    upright = ImageOps.exif_transpose(picture)
    if upright.mode.startswith("I"):  # 16-bit grey, which `convert` would clip at 255
        upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
    return VideoFrame.from_image(upright.convert("RGB"))
