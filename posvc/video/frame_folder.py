"""A folder of numbered pictures as one video."""

import re
from itertools import chain
from pathlib import Path

import numpy as np
from av.video.frame import VideoFrame
from PIL import Image, ImageOps

from posvc.video.limits import MAX_DAMAGED, BadVideo, check_duration, check_size, is_machine_fault

DEFAULT_FPS = 25.0
# Pillow picks a reader by content, and some of its others start outside programs.
PICTURE_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM")


class FrameFolder:
    """The pictures follow each other at a steady rate, whatever gaps their numbers leave."""

    def __init__(self, path: Path, fps: float | None) -> None:
        self.path = path
        self.fps = fps or DEFAULT_FPS
        self._files = numbered_frames(path)
        if not self._files:
            raise BadVideo(
                f"{path} is a folder, but not one of numbered frames. Give a video file, or a "
                "folder of pictures that are named like img_00001.jpg, img_00002.jpg."
            )
        self.length = len(self._files)
        self.seconds = self.length / self.fps
        check_duration(path, self.seconds)
        self._damaged: set[int] = set()

    def frame(self, index: int) -> VideoFrame:
        """In place of a damaged picture, the nearest good one before it, or else after it."""
        for nearby in chain(range(index, -1, -1), range(index + 1, self.length)):
            try:
                return VideoFrame.from_ndarray(_read_picture(self._files[nearby]), "rgb24")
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
            f"{self._files[min(self._damaged)].name}. Get a new copy."
        )


def numbered_frames(folder: Path) -> list[Path]:
    pattern = re.compile(r"(?!\.).*?(\d+)\D*\.(?:jpe?g|png|webp|bmp|tiff?|p[gp]m)", re.IGNORECASE)
    found = ((pattern.fullmatch(file.name), file) for file in folder.iterdir())
    return [file for _, file in sorted((int(m[1]), file) for m, file in found if m)]


def _read_picture(file: Path) -> np.ndarray:
    if not file.is_file():  # opening a pipe would wait for ever
        raise FileNotFoundError(file)
    with Image.open(file, formats=PICTURE_FORMATS) as picture:
        check_size(file, picture.width, picture.height, 1)
        ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode.startswith("I"):  # 16-bit grey, which `convert` would clip at 255
            return np.asarray(
                Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8)).convert("RGB")
            )
        return np.asarray(picture.convert("RGB"))
