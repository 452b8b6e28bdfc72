"""Writing files whole or not at all, and JSON that carries its format version."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from posvc.errors import PosvcError, full_disk


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except Exception as error:
        if no_room := full_disk(error, path):
            raise no_room from None
        raise


def expand_home(path: str | os.PathLike[str]) -> Path:
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise PosvcError(
            f"{path} starts in the home of {Path(path).parts[0]}, and this machine has no such "
            "user. Correct the name, write ~/ for your own home, or give the full path."
        ) from None


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def to_json(value: object) -> str:
    """Key-sorted JSON, in which dataclasses become mappings and paths become strings."""
    return json.dumps(value, sort_keys=True, default=_plain)


def digest(value: object, length: int = 12) -> str:
    return hashlib.sha256(to_json(value).encode()).hexdigest()[:length]


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


def file_state(path: Path) -> tuple[int, ...]:
    """It differs once the file has been written to or replaced."""
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def write_versioned(path: Path, kind: str, version: int, content: Mapping[str, object]) -> None:
    write_text(path, to_json({"format": f"posvc-{kind}", "version": version, **content}))


def read_versioned(path: Path, kind: str, version: int) -> dict[str, Any]:
    """Read what `write_versioned` wrote, at `version` or an earlier one."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise PosvcError(
            f"Cannot read the {kind} file {path} ({error}). Restore it, or make it again."
        ) from error
    header = content if isinstance(content, dict) else {}
    check_format(path, kind, version, header.get("format"), header.get("version"))
    return header


def check_format(
    path: Path, kind: str, version: int, found_format: object, found_version: object
) -> None:
    if found_format != f"posvc-{kind}" or not isinstance(found_version, int):
        raise PosvcError(f"{path} is not a posvc {kind} file. Check the path, or make it again.")
    if found_version > version:
        raise PosvcError(
            f"{path} has {kind} format {found_version}, and this posvc reads up to {version}. "
            "Upgrade posvc."
        )


def _plain(value: object) -> object:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Path):
        return str(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")
