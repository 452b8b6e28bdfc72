"""Finding the file, or the folder of numbered frames, that each video's name means."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from posvc.datasets.videos import (
    FIRST_SUFFIXES,
    holds_frames,
    is_frame_folder,
    plain_name,
    spellings,
    videos_among,
    without_suffix,
)
from posvc.errors import PosvcError


class Found(NamedTuple):
    paths: dict[str, Path]
    frame_folders: list[str]  # the videos whose paths are folders of numbered frames
    unused: list[str]  # what the folder holds besides, apart from other forms of these videos


class _Fit(IntEnum):
    """How closely a name fits a file. Of two names for one file, the closer has it."""

    EXACT = 0
    WITHOUT_FOLDERS = 1
    OTHER_EXTENSION = 2  # the video was converted
    OTHER_EXTENSION_WITHOUT_FOLDERS = 3
    ALIAS = 4


class _Match(NamedTuple):
    fit: _Fit
    files: list[str]  # relative to the folder of videos, or absolute


class _Names:
    """Every way to name a video -> the videos. A name from the top begins with '/'."""

    def __init__(self) -> None:
        # Nearly every name means one file, and a list for each would double the memory.
        self._first: dict[str, str] = {}
        self._more: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, file: str) -> None:
        for spelling in set(spellings(file)):
            name, below = "/" + spelling, spelling
            while name:
                if self._first.setdefault(name, file) != file:
                    self._more[name].append(file)
                name = below = below.partition("/")[2]

    def get(self, name: str) -> list[str]:
        return [self._first[name], *self._more.get(name, ())] if name in self._first else []


class _Index:
    """A file with one of the first suffixes is preferred to any other form of a video."""

    def __init__(self, files: Iterable[str], frame_folders: Iterable[str]) -> None:
        first, others = self._ranks = _Names(), _Names()
        for file in files:
            (first if without_suffix(file, FIRST_SUFFIXES) != file else others).add(file)
        for folder in frame_folders:
            others.add(folder)

    def match(self, name: str, whole: _Fit, partial: _Fit | None = None) -> _Match | None:
        """With `partial`, the name may leave out the folders above the video."""
        for names in self._ranks:
            if files := names.get("/" + name):
                return _Match(whole, files)
            if partial and (files := names.get(name)):
                return _Match(partial, files)
        return None


class VideoFolder:
    """The videos under `path`. Paths in a table may also start from one of `bases`."""

    def __init__(self, path: Path, bases: Iterable[Path] = ()) -> None:
        self.path = path
        self._bases = list(dict.fromkeys([*bases, Path()]))
        files, self._frame_folders = _walk(path)
        self._files = _without_broken_links(path, files)
        self._any_frame_folders = set(self._frame_folders)  # and those that paths lead to
        self._elsewhere: dict[str, tuple[Path, _Index] | None] = {}

    def stems(self) -> set[str]:
        """The names of the videos, without their folders and extensions."""
        return {spellings(file)[0].rpartition("/")[2] for file in self._files + self._frame_folders}

    def find(self, videos: Iterable[str], aliases: Mapping[str, str] | None = None) -> Found:
        """The file of each video that has one. No two videos get the same file."""
        owners = self._owners(videos, aliases or {})
        unused = {without_suffix(f) for f in self._files + self._frame_folders if f not in owners}
        if unused:
            unused.difference_update(map(without_suffix, owners))
        frames = [video for file, video in owners.items() if file in self._any_frame_folders]
        paths = {video: self.path / file for file, video in owners.items()}
        return Found(paths, frames, sorted(unused))

    def _owners(self, videos: Iterable[str], aliases: Mapping[str, str]) -> dict[str, str]:
        """Each file -> the video that fits it best."""
        index = _Index(self._files, self._frame_folders)
        owners: dict[str, str] = {}
        fits: dict[str, _Fit] = {}
        ties = []
        for video in sorted(videos):
            match = self._match(index, video)
            if not match and video in aliases and (other := self._match(index, aliases[video])):
                match = _Match(_Fit.ALIAS, other.files)
            if not match:
                continue
            if len(match.files) > 1:
                raise PosvcError(
                    f"The video '{video}' could be any of {', '.join(sorted(match.files)[:20])} in "
                    f"{self.path}. Remove all but one, or name it with its folder and extension."
                )
            (file,) = match.files
            if file not in owners or match.fit < fits[file]:
                owners[file], fits[file] = video, match.fit
            else:
                ties.append((file, match.fit, video))
        for file, fit, video in ties:
            if fit == fits[file]:
                raise PosvcError(
                    f"Both '{owners[file]}' and '{video}' could mean {self.path / file}. If they "
                    "are one video, write its name in one way. If not, add the other file."
                )
        return owners

    def _match(self, index: _Index, name: str) -> _Match | None:
        stem, full = spellings(name)
        return (
            index.match(full, _Fit.EXACT, _Fit.WITHOUT_FOLDERS)
            or self._as_path(index, full, _Fit.EXACT)
            or index.match(stem, _Fit.OTHER_EXTENSION, _Fit.OTHER_EXTENSION_WITHOUT_FOLDERS)
            or self._as_path(index, stem, _Fit.OTHER_EXTENSION)
        )

    def _as_path(self, index: _Index, name: str, fit: _Fit) -> _Match | None:
        """A path that leads to the video, or that passed through this folder on another machine."""
        parent, slash, last = name.rpartition("/")
        if not slash:
            return None
        if parent not in self._elsewhere:
            self._elsewhere[parent] = self._list(parent + slash)
        if (listed := self._elsewhere[parent]) and (match := listed[1].match(last, fit)):
            return _Match(fit, [str(listed[0] / file) for file in match.files])
        _, found, inside = f"/{name}".rpartition(f"/{plain_name(self.path.absolute().name)}/")
        return index.match(inside, fit) if found else None

    def _list(self, parent: str) -> tuple[Path, _Index] | None:
        for base in (self.path, *self._bases):
            folder = base / parent
            for _, folders, files in os.walk(folder) if "\0" not in parent else ():
                frames = [name for name in folders if is_frame_folder(folder / name)]
                where = self._from_top(folder)
                self._any_frame_folders.update(str(where / name) for name in frames)
                return where, _Index(videos_among(folder, files), frames)
        return None

    def _from_top(self, folder: Path) -> Path:
        """As the index spells it, so that two paths to one file are seen to be the same."""
        for whole in (Path.resolve, Path.absolute):
            if whole(folder).is_relative_to(whole(self.path)):
                inside = whole(folder).relative_to(whole(self.path))
                if ".." not in inside.parts:
                    return inside
        return folder.resolve()


def list_videos(folder: Path) -> list[Path]:
    """The videos in `folder` and below it. A folder of numbered frames is one, be it `folder`."""
    videos, frame_folders = _walk(folder)
    if not frame_folders and not any("/" in name for name in videos) and is_frame_folder(folder):
        return [folder]
    found = (folder / name for name in videos + frame_folders)
    return sorted(path for path in found if not path.name.startswith("."))


def _without_broken_links(top: Path, files: list[str]) -> list[str]:
    """Such a video is missing, as in a git-annex dataset that is fetched in part."""
    broken: set[str] = set()
    for folder in {file[: file.rfind("/") + 1] for file in files}:
        with os.scandir(top / folder) as entries:
            links = (entry for entry in entries if entry.is_symlink())
            broken.update(folder + link.name for link in links if not link.is_file())
    return [file for file in files if file not in broken]


def _walk(folder: Path) -> tuple[list[str], list[str]]:
    """The relative paths of the video files, and of the folders of numbered frames."""
    videos, frame_folders = [], []
    for inside, files in _folders(folder):
        found = videos_among(folder.joinpath(*inside), files)
        if inside and holds_frames(files, found):
            frame_folders.append("/".join(inside))
        else:
            videos += ["/".join((*inside, name)) for name in found]
    return videos, frame_folders


def _folders(top: Path) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """Each folder's path from `top`, and its files. Linked folders are followed, each once."""
    visited = set()
    for parent, folders, files in os.walk(top, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield Path(parent).relative_to(top).parts, files
