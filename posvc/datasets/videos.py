"""Finding the video files that a dataset names."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from posvc.datasets.clips import Clip
from posvc.datasets.splits import empty_splits, split_sizes
from posvc.errors import PosvcError

VIDEO_SUFFIXES = frozenset(
    ".3gp .avi .flv .gif .m4v .mkv .mov .mp4 .mpeg .mpg .mts .ogv .ts .webm .wmv".split()  # noqa: SIM905
)


def plain_name(name: str) -> str:
    """One spelling for names that look alike: macOS decomposes accents, and uses narrow spaces."""
    return re.sub(r"\s", " ", unicodedata.normalize("NFC", name))


def without_suffix(name: str) -> str:
    """Only a video's extension goes: `take.2` keeps its name."""
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and dot + suffix.lower() in VIDEO_SUFFIXES else name


def find_videos(
    folder: Path, video_ids: Iterable[str], aliases: Mapping[str, str] | None = None
) -> dict[str, Path]:
    """The file of each video that has one, under its id or its alias.

    An id is a file's name, with or without its extension and the folders above it.
    """
    index = _index(folder)
    found = {}
    for video in video_ids:
        alias = aliases.get(video, video) if aliases else video
        keys = (key for name in (video, alias) for key in _keys(name))
        files = next((index[key] for key in keys if key in index), [])
        if len(files) > 1:
            raise PosvcError(
                f"The video '{video}' could be any of {', '.join(sorted(files))} in {folder}. "
                "Remove all but one, or name it with its folder and extension."
            )
        if files:
            found[video] = folder / files[0]
    return found


def only_present(clips: Sequence[Clip], found: Collection[str]) -> tuple[list[Clip], str]:
    """The clips whose videos were found, and a note that counts them."""
    kept = [clip for clip in clips if clip.video in found]
    sizes, before = split_sizes(kept), split_sizes(clips)
    counts = ", ".join(f"{size:,} of {before[split]:,} {split}" for split, size in sizes.items())
    if empty := empty_splits(kept):
        raise PosvcError(
            f"No video of the {empty} split is present ({counts} clips are). Add videos of each "
            "split to the dataset's folder."
        )
    return kept, f"Limited to the videos that are present: {counts} clips."


def _index(folder: Path) -> dict[str, list[str]]:
    """Every way to name a file -> the files. A name from the top of `folder` begins with '/'."""
    index = defaultdict(list)
    for file in _walk(folder):
        stem, full = _spellings(file)
        for name in (stem, full):
            index["/" + name].append(file)
            while "/" in name:
                name = name.partition("/")[2]
                index[name].append(file)
    return index


def _keys(name: str) -> tuple[str, ...]:
    """From the most exact to the least; the last two find a video that was converted."""
    stem, full = _spellings(name)
    return "/" + full, full, "/" + stem, stem


def _spellings(name: str) -> tuple[str, str]:
    name = plain_name(name)
    stem = without_suffix(name)
    return stem, stem + name[len(stem) :].lower()


def _walk(folder: Path) -> Iterator[str]:
    """The video files' relative paths. Linked folders are followed, each once."""
    visited = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        inside = Path(parent).relative_to(folder).parts
        yield from ("/".join((*inside, name)) for name in files if without_suffix(name) != name)
