"""What all our HDF5 files share: a header that explains them, safe keys and whole writes."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

import h5py

from posvc.errors import PosvcError
from posvc.files import atomic, check_format, to_json
from posvc.store.full_disk import deferring_errors

VERSION = 2
Kind = Literal["frames", "flow", "sequences", "maps"]


@dataclass(frozen=True)
class Header:
    kind: Kind
    settings: Any
    producer: Mapping[str, Any]
    failures: Mapping[str, str]  # clip id -> why it is not in the file


def to_key(name: str) -> str:
    """Percent-escape what HDF5 would read as a path or as the end of the name."""
    return re.sub(r"[%/\0]|\A\.\Z", lambda found: f"%{ord(found[0]):02X}", name)


def from_key(key: str) -> str:
    return unquote(key)


@contextmanager
def create(path: Path) -> Iterator[h5py.File]:
    """A new file that appears at `path` only once it is whole and closed."""
    with (
        atomic(path) as scratch,
        deferring_errors(scratch) as raw,
        h5py.File(raw, "w", rdcc_nbytes=0) as file,
    ):
        yield file


def write_header(file: h5py.File, header: Header) -> None:
    file.attrs["format"] = f"posvc-{header.kind}"
    file.attrs["version"] = VERSION
    file.attrs["settings"] = to_json(header.settings)
    file.attrs["producer"] = to_json(header.producer)
    file.attrs["failures"] = to_json(header.failures)


def open_file(path: Path) -> h5py.File:
    # Finished files never change, and many cluster file systems have no locks.
    try:
        return h5py.File(path, "r", locking=False, rdcc_nbytes=0)
    except OSError as error:
        raise PosvcError(
            f"Cannot read the HDF5 file {path} ({error}). Restore it, or make it again."
        ) from error


def read_header(file: h5py.File, kind: Kind) -> Header:
    attrs = file.attrs
    version = attrs["version"].item() if "format" in attrs and "version" in attrs else None
    check_format(Path(file.filename), kind, VERSION, attrs.get("format"), version)
    return Header(kind, *(json.loads(attrs[name]) for name in ("settings", "producer", "failures")))
