"""What counts as a video, and the clip ids that come of its name."""

import os
import re
import stat
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from posvc.errors import read_failure

# Stored features are keyed by clip ids, which leave out exactly these suffixes. So a format that
# is added stays in the id, and its file never takes the place of one of these.
FIRST_SUFFIXES = frozenset(
    ".3gp .avi .flv .gif .m4v .mkv .mov .mp4 .mpeg .mpg .mts .ogv .ts .webm .wmv".split()  # noqa: SIM905
)
VIDEO_SUFFIXES = FIRST_SUFFIXES | {
    ".m2ts",
    ".mxf",
    ".h264",
    ".264",
    ".h265",
    ".265",
    ".hevc",
    ".webp",
}
NUMBERED_FRAME = re.compile(r"(?!\.).*\d.*\.(?:jpe?g|png|webp|bmp|tiff?|p[gp]m)", re.IGNORECASE)


def videos_among(folder: Path, files: list[str]) -> list[str]:
    """Numbered WebP files may be millions of frames, so a few of them speak for the rest."""
    named = [f for f in files if without_suffix(f) != f and not f.startswith("._")]  # not macOS's
    webp = sorted(name for name in named if name.lower().endswith(".webp"))
    numbered = list(filter(NUMBERED_FRAME.fullmatch, webp))
    stills = set(numbered)
    if any(_is_animated(folder / name) for name in {*numbered[:2], *numbered[-2:]}):
        stills.clear()
    stills.update(name for name in webp if name not in stills and not _is_animated(folder / name))
    return [name for name in named if name not in stills]


def holds_frames(files: list[str], videos: list[str]) -> bool:
    """An animated `preview.webp` may lie among frames."""
    beside = (NUMBERED_FRAME.fullmatch(v) or not v.lower().endswith(".webp") for v in videos)
    return any(map(NUMBERED_FRAME.fullmatch, files)) and not any(beside)


def is_frame_folder(folder: Path) -> bool:
    """Whether the folder is one video, of numbered frames."""
    files = next((files for _, _, files in os.walk(folder)), [])
    return holds_frames(files, videos_among(folder, files))


def is_animation(path: Path) -> bool:
    """Whether the file is an animated WebP, by the flag in its header."""
    if not stat.S_ISREG(path.stat().st_mode):
        return False
    with path.open("rb") as file:
        head = file.read(21).ljust(21, b"\0")
    return head[:4] + head[8:16] == b"RIFFWEBPVP8X" and bool(head[20] & 2)


def _is_animated(path: Path) -> bool:
    try:
        return is_animation(path)
    except FileNotFoundError:  # a link that leads nowhere
        return False
    except OSError as error:
        raise read_failure(path, error) from error


def plain_path(name: str) -> str:
    """A path as typed on any system, in one spelling."""
    return plain_name(name).replace("\\", "/").removeprefix("./")


def without_suffix(name: str, suffixes: frozenset[str] = VIDEO_SUFFIXES) -> str:
    """Only a video's extension goes: `take.2` keeps its name."""
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and dot + suffix.lower() in suffixes else name


def short_name(name: str) -> str:
    return without_suffix(plain_path(name)).rpartition("/")[2]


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
        if len(group) == 1:  # as for nearly all of millions
            (only,) = group
            videos[only] = stem, stem + only[len(stem) :].lower()
            continue
        files = {video: stem + video[len(stem) :].lower() for video in group if video != stem}
        if len(set(files.values())) > 1:
            videos.update({video: (file, file) for video, file in files.items()})
        else:
            videos.update(dict.fromkeys(group, (stem, next(iter(files.values()), stem))))
    return videos


def plain_name(name: str) -> str:
    """One spelling for names that look alike: macOS decomposes accents, and uses narrow spaces."""
    name = unicodedata.normalize("NFC", name)
    return name if name.isprintable() else re.sub(r"\s", " ", name)


def spellings(name: str) -> tuple[str, str]:
    """Without its extension, and with it in lower case."""
    name = plain_name(name)
    stem = without_suffix(name)
    return stem, stem + name[len(stem) :].lower()
