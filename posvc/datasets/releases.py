"""Where the published datasets can be downloaded, and which of the files there are wanted."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from posvc.datasets.archives import ARCHIVE_SUFFIXES
from posvc.errors import PosvcError
from posvc.files import expand_home


@dataclass(frozen=True)
class Extent:
    """How large a dataset is, for estimates before any of it is here."""

    clips: int
    hours: float
    sizes: tuple[tuple[int, int], ...]  # usual widths and heights
    training_clips: int
    captions_each: int

    @property
    def training_captions(self) -> list[int]:
        return [self.captions_each] * self.training_clips


@dataclass(frozen=True)
class Release:
    """One archive, and any annotation files that lie beside it."""

    folder_url: str
    archive: str
    checksum: str
    size: int | None  # of an archive that holds the videos
    extent: Extent
    members: Mapping[str, str]  # a pattern for the end of a path -> the folder that it goes to
    loose_files: tuple[str, ...] = ()
    # What to do if videos are missing afterwards.
    advice: str = "To use just these, set datasets.{dataset}.only_present to true."


RELEASES = {
    "msvd": Release(
        "https://www.cs.utexas.edu/users/ml/clamp/videoDescription/",
        "YouTubeClips.tar",
        "md5:9bdb20fcf14d59524a6febca9f6a8d89",
        1_700_000_000,  # roughly
        Extent(1970, 5.3, ((640, 360), (480, 360)), 1200, 41),
        {"*.avi": "videos"},
        ("AllVideoDescriptions.txt",),
    ),
    "msrvtt": Release(
        "https://www.robots.ox.ac.uk/~maxbain/frozen-in-time/data/",
        "MSRVTT.zip",
        "sha256:d8b3a79aee9891edcf9cf36f24b88dfcba596bac25b353e12460de41840c1894",
        6_552_768_292,
        Extent(10_000, 42, ((320, 240),), 6513, 20),
        {"all/video*.mp4": "videos", "MSR_VTT.json": "annotations"},
    ),
    "activitynet": Release(
        "https://cs.stanford.edu/people/ranjaykrishna/densevid/",
        "captions.zip",
        "sha256:7ed4f4d613d965683fbdbb9f01baad4fe2a439b99fc39cfd2f6fa6cf9201fd2b",
        None,
        Extent(54_922, 488, ((640, 360),), 35_794, 1),
        dict.fromkeys(["train.json", "val_1.json", "val_2.json"], "annotations"),
        advice="Ask ActivityNet's publishers for the videos, at "
        "http://activity-net.org/download.html, and put them in {videos}.",
    ),
}


def sources(release: Release, origin: str | None) -> dict[str, str | Path]:
    """Each file's address or path. `origin` is the archive or its folder, on a server or a disk."""
    names = *release.loose_files, release.archive
    published: dict[str, str | Path] = {name: release.folder_url + name for name in names}
    if origin is None:
        return published
    if origin.lower().startswith(("http://", "https://")):
        try:
            is_archive = urlsplit(origin).path.lower().endswith(ARCHIVE_SUFFIXES)
        except ValueError as error:
            raise PosvcError(f"{origin} is not an address ({error}). Correct --from.") from error
        base = origin if is_archive else origin.rstrip("/") + "/"
        mirrored: dict[str, str | Path] = {name: urljoin(base, name) for name in names}
        return mirrored | {release.archive: origin} if is_archive else mirrored
    path = expand_home(origin)
    archive = path / release.archive if path.is_dir() else path
    if not archive.is_file():
        raise PosvcError(
            f"There is no file {archive}. Give --from a copy of {release.archive}, its folder, or "
            "an http(s) address."
        )
    beside = {name: archive.with_name(name) for name in release.loose_files}
    return published | {n: f for n, f in beside.items() if f.is_file()} | {release.archive: archive}
