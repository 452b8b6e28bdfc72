"""What counts as a video, and the clip ids that come of its name."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

# Stored features are keyed by clip ids, which leave out exactly these suffixes. So a format that
# is added stays in the id, and its file never takes the place of one of these.
FIRST_SUFFIXES = frozenset(
    ".3gp .avi .flv .gif .m4v .mkv .mov .mp4 .mpeg .mpg .mts .ogv .ts .webm .wmv".split()  # noqa: SIM905
)
VIDEO_SUFFIXES = FIRST_SUFFIXES | {".m2ts", ".mxf"}
NUMBERED_FRAME = re.compile(r"(?!\.).*\d.*\.(?:jpe?g|png|webp|bmp|tiff?|p[gp]m)", re.IGNORECASE)


def is_video(name: str) -> bool:
    return without_suffix(name) != name and not name.startswith("._")  # macOS's companion files


def holds_frames(files: list[str]) -> bool:
    return any(map(NUMBERED_FRAME.fullmatch, files)) and not any(map(is_video, files))


def is_frame_folder(folder: Path) -> bool:
    """Whether the folder is one video, of numbered frames."""
    return holds_frames(next((files for _, _, files in os.walk(folder)), []))


def plain_path(name: str) -> str:
    """A path as typed on any system, in one spelling."""
    return plain_name(name).replace("\\", "/").removeprefix("./")


def without_suffix(name: str, suffixes: frozenset[str] = VIDEO_SUFFIXES) -> str:
    """Only a video's extension goes: `take.2` keeps its name."""
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and dot + suffix.lower() in suffixes else name


def name_videos(written: Iterable[str]) -> dict[str, tuple[str, str]]:
    """Each spelling of a video -> its name in clip ids, and the name to look its file up by.

    `a` and `a.mp4` are one video, named `a`. If there is an `a.avi` too, the extensions stay, and
    a bare `a` is left out.
    """
    groups = defaultdict(set)
    for video in written:
        groups[without_suffix(video, FIRST_SUFFIXES)].add(video)
    videos = {}
    for stem, group in groups.items():
        files = {video: stem + video[len(stem) :].lower() for video in group if video != stem}
        if len(set(files.values())) > 1:
            videos.update({video: (file, file) for video, file in files.items()})
        else:
            videos.update(dict.fromkeys(group, (stem, next(iter(files.values()), stem))))
    return videos


def plain_name(name: str) -> str:
    """One spelling for names that look alike: macOS decomposes accents, and uses narrow spaces."""
    return re.sub(r"\s", " ", unicodedata.normalize("NFC", name))


def spellings(name: str) -> tuple[str, str]:
    """Without its extension, and with it in lower case."""
    name = plain_name(name)
    stem = without_suffix(name)
    return stem, stem + name[len(stem) :].lower()
