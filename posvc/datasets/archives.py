"""Reading the files in a tar or zip archive, without letting it say where they go."""

import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from gzip import BadGzipFile
from pathlib import Path, PureWindowsPath
from typing import IO, NamedTuple, cast

from posvc.errors import PosvcError

ARCHIVE_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".zip")
_DAMAGE = tarfile.TarError, zipfile.BadZipFile, BadGzipFile, zlib.error, lzma.LZMAError, EOFError


class BadArchive(PosvcError):
    """What was fetched cannot be used as the dataset's file."""


class Member(NamedTuple):
    path: str
    size: int
    open: Callable[[], IO[bytes]]


@contextmanager
def open_archive(path: Path, source: str) -> Iterator[list[Member]]:
    """Its plain files: links and devices are skipped. Damage may show only as a member is read.

    `source` names it in messages.
    """
    try:
        if tarfile.is_tarfile(path):
            with tarfile.open(path) as tar:
                yield list(_tar_members(tar, source))
        else:
            with zipfile.ZipFile(path) as archive:
                yield list(_zip_members(archive, source))
    except (*_DAMAGE, NotImplementedError) as error:
        raise BadArchive(
            f"{source} is not a whole tar or zip archive ({error}). Get it again, or from "
            "another source."
        ) from error


def _tar_members(tar: tarfile.TarFile, source: str) -> Iterator[Member]:
    for entry in tar:
        if entry.isfile():
            _check_path(source, entry.name)
            read = cast(Callable[[], IO[bytes]], partial(tar.extractfile, entry))
            yield Member(entry.name, entry.size, read)


def _zip_members(archive: zipfile.ZipFile, source: str) -> Iterator[Member]:
    for entry in archive.infolist():
        if entry.flag_bits & 1:
            raise BadArchive(f"{source} is locked with a password. Unpack it yourself.")
        if not (entry.is_dir() or stat.S_ISLNK(entry.external_attr >> 16)):
            _check_path(source, entry.filename)
            yield Member(
                entry.filename.replace("\\", "/"), entry.file_size, partial(archive.open, entry)
            )


def _check_path(source: str, name: str) -> None:
    path = PureWindowsPath(name)  # knows both kinds of slash, and drives
    if path.anchor or ".." in path.parts:
        raise BadArchive(
            f"{source} holds {name!r}, which leads outside its folder. Nothing was unpacked. Get "
            "the dataset from another source."
        )
