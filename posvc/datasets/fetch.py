"""Download a published dataset, verify it, and unpack it where the workflow looks."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from filelock import FileLock, Timeout
from tqdm import tqdm

from posvc.datasets.archives import BadArchive, Member, open_archive
from posvc.datasets.contents import PUBLISHED
from posvc.datasets.releases import RELEASES, Release, sources
from posvc.datasets.video_folder import VideoFolder
from posvc.downloads.checksums import other_checksum
from posvc.downloads.transfer import download, downloaded_bytes, remote_size
from posvc.errors import PosvcError
from posvc.files import atomic, digest, read_versioned, write_versioned

ANY_CHECKSUM = "any"
_RECEIPT = ".fetched.json"
_DOWNLOADS = ".downloads"
_KIND, _VERSION = "fetched", 1
_HASHES = {32: "md5", 64: "sha256"}  # by their number of digits


@dataclass(frozen=True)
class Wanted:
    """A file of the release that is yet to be fetched."""

    name: str
    source: str | Path
    size: int | None
    checksum: str | None


def plan_fetch(
    dataset: str, folder: Path, origin: str | None, checksum: str | None
) -> list[Wanted]:
    """Writes nothing, and asks a server for nothing but sizes."""
    if dataset not in RELEASES:
        raise PosvcError(f"posvc cannot fetch '{dataset}'. Choose from: {', '.join(RELEASES)}.")
    release = RELEASES[dataset]
    expected = release.checksum if checksum is None else _parse_checksum(checksum)
    receipt = _read_receipt(folder)
    done = {name for name, files in receipt.items() if all((folder / f).exists() for f in files)}
    if done >= {release.archive, *release.loose_files}:
        return []
    return [
        Wanted(name, source, _size(source), expected if name == release.archive else None)
        for name, source in sources(release, origin).items()
        if name not in done
    ]


def fetch(dataset: str, folder: Path, wanted: Sequence[Wanted]) -> Iterator[str]:
    """Yields a line about each file. What `folder` already holds is never replaced."""
    try:
        (folder / _DOWNLOADS).mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _DOWNLOADS / "lock", blocking=False):
            for file in wanted:
                yield _fetch_file(dataset, folder, file)
    except Timeout:
        raise PosvcError(f"Another posvc fetch is filling {folder}. Let it finish.") from None
    except OSError as error:
        raise PosvcError(
            f"Cannot fetch into {folder} ({error}). Mend that, and run the same command again."
        ) from error


def describe(dataset: str, folder: Path) -> str:
    """How much of the dataset `folder` holds, and what to do about the rest."""
    annotations = PUBLISHED[dataset](folder / "annotations")
    names, videos = {clip.video for clip in annotations.clips}, folder / "videos"
    found = len(VideoFolder(videos).find(names, annotations.aliases).paths)
    text = f"{folder} has the captions of {len(names):,} videos, and {found:,} of those videos."
    if found < len(names):
        text += " " + RELEASES[dataset].advice.format(dataset=dataset, videos=videos)
    return text


def readable_size(size: int) -> str:
    return tqdm.format_sizeof(size, "B")


def _fetch_file(dataset: str, folder: Path, file: Wanted) -> str:
    release = RELEASES[dataset]
    path = file.source if isinstance(file.source, Path) else _download(release, folder, file)
    is_ours = path != file.source
    _verify(path, file)
    try:
        with _members(release, path, file) as members:
            _check_annotations(dataset, members, file)
            present, added = _unpack(folder, members)
    except BadArchive as error:
        if is_ours and _is_right(release, path, file):
            raise BadArchive(f"{error} Its checksum is right, so it is kept as {path}.") from error
        if is_ours:
            path.unlink()
        raise
    receipt = _read_receipt(folder) | {file.name: present}
    write_versioned(folder / _RECEIPT, _KIND, _VERSION, {"files": receipt})
    if is_ours:
        path.unlink()
    kept = f" It had {len(members) - added:,} already, which stay as they are."
    return f"{file.name}: added {added:,} to the files in {folder}.{kept * (added < len(members))}"


def _download(release: Release, folder: Path, file: Wanted) -> Path:
    """A file that was refused for its checksum is kept, in case the user then accepts it."""
    path = folder / _DOWNLOADS / f"{digest(file.source, 8)}-{file.name}"
    if path.exists() and file.checksum and not _is_right(release, path, file):
        path.unlink()
    if not path.exists():
        if file.size:  # the archive and its contents are on the disk together for a while
            _require_space(folder, 2 * file.size - downloaded_bytes(path))
        try:
            download(str(file.source), path)
        except ConnectionError as error:
            raise PosvcError(
                f"Cannot download {file.source} ({error}). Run the same command again to go on "
                "from where it stopped, or name a mirror or your own copy with --from."
            ) from error
    return path


def _is_right(release: Release, path: Path, file: Wanted) -> bool:
    """By the user's checksum or by the publishers'. A mistyped one must not cost a download."""
    known = filter(None, [file.checksum, release.checksum])
    return any(other_checksum(path, checksum) is None for checksum in known)


def _verify(path: Path, file: Wanted) -> None:
    if found := other_checksum(path, file.checksum):
        raise PosvcError(
            f"{file.source} has the checksum {found}, not {file.checksum}, so it was not "
            "unpacked. If it was damaged on the way, get it again. If it is meant to differ, as a "
            f"part of the dataset does, add: --checksum {found}"
        )


def _parse_checksum(text: str) -> str | None:
    if text == ANY_CHECKSUM:
        return None
    match = re.fullmatch(r"(?:(md5|sha256):)?([0-9a-f]+)", text.strip().lower())
    kind = _HASHES.get(len(match[2])) if match else None
    if not match or not kind or match[1] not in (None, kind):
        raise PosvcError(
            f"'{text}' is no checksum. Give a whole MD5 or SHA-256, or {ANY_CHECKSUM}."
        )
    return f"{kind}:{match[2]}"


@contextmanager
def _members(release: Release, path: Path, file: Wanted) -> Iterator[dict[str, Member]]:
    """By their places in the dataset's folder, which keep only the last part of their paths."""
    if file.name != release.archive:
        member = Member(file.name, path.stat().st_size, lambda: path.open("rb"))
        yield {f"annotations/{file.name}": member}
        return
    with open_archive(path, str(file.source)) as listed:
        placed = [
            (f"{place}/{name.name}", member)
            for member in listed
            for pattern, place in release.members.items()
            if (name := PurePosixPath(member.path)).match(pattern) and name.name[0] != "."
        ]
        counts = Counter(place for place, _ in placed)
        problems = [f"holds {place} {n} times" for place, n in counts.items() if n > 1]
        problems += [
            f"holds no {pattern}"
            for pattern, place in release.members.items()
            if place not in {name.partition("/")[0] for name in counts}
        ]
        if problems:
            raise BadArchive(
                f"{file.source} {problems[0]}, so it is not laid out as {release.archive} is. Get "
                "that file, or unpack this one yourself."
            )
        yield dict(placed)


def _check_annotations(dataset: str, members: dict[str, Member], file: Wanted) -> None:
    """With no checksum to go by, a proxy's login page could pass for the captions."""
    annotations = {p: member for p, member in members.items() if p.startswith("annotations/")}
    if not annotations:
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "annotations")
        _unpack(folder.parent, annotations)
        try:
            problem = None if PUBLISHED[dataset](folder).clips else "It is empty."
        except PosvcError as error:
            problem = str(error).replace(f"{folder}/", "").replace(str(folder), file.name)
    if problem:
        raise BadArchive(f"{file.source} does not hold the captions of {dataset}. {problem}")


def _unpack(folder: Path, members: dict[str, Member]) -> tuple[list[str], int]:
    """The places that now hold a file, and how many of them are new.

    A video that the user has in another folder or format counts as there: a second copy would
    make its name ambiguous.
    """
    videos = VideoFolder(folder / "videos").stems()
    new = {
        place: member
        for place, member in members.items()
        if not ((folder / place).exists() or (folder / place).is_symlink())
        and not (place.startswith("videos/") and PurePosixPath(place).stem in videos)
    }
    for part in {place.partition("/")[0] for place in new}:
        sizes = (member.size for place, member in new.items() if place.startswith(part))
        _require_space(folder / part if (folder / part).is_dir() else folder, sum(sizes))
    for place, member in tqdm(new.items(), "Unpacking", unit="file", disable=None, delay=1):
        with atomic(folder / place) as scratch, member.open() as old, scratch.open("wb") as copy:
            shutil.copyfileobj(old, copy)
    return [place for place in members if (folder / place).exists()], len(new)


def _require_space(folder: Path, needed: int) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise PosvcError(
            f"{folder} needs {readable_size(needed)} for this, and has {readable_size(free)} free. "
            "Free some, or choose another disk with --into."
        )


def _size(source: str | Path) -> int | None:
    return source.stat().st_size if isinstance(source, Path) else remote_size(source)


def _read_receipt(folder: Path) -> dict[str, list[str]]:
    """What each file of the release gave. Without it, fetching again only finds all in place."""
    try:
        return dict(read_versioned(folder / _RECEIPT, _KIND, _VERSION)["files"])
    except (PosvcError, KeyError):
        return {}
