"""Telling a file that was cut short or garbled, and moving it out of the way of its remaking."""

import json
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from posvc.errors import Damaged


def set_aside(path: Path) -> Path:
    aside = _aside(path)
    shutil.rmtree(aside, ignore_errors=True)
    return path.replace(aside)


def was_set_aside(path: Path) -> bool:
    """Then no copy of it is to be trusted, since copies share their bytes."""
    return _aside(path).exists()


def damaged_among(paths: Iterable[Path]) -> Iterator[Damaged]:
    """A folder is damaged if one of its files is, and an index brings its shards along."""
    for path in paths:
        files = sorted(path.rglob("*")) if path.is_dir() else [path]
        faults = (fault for file in files if file.is_file() and (fault := _fault(file)))
        if fault := next(faults, None):
            yield Damaged(path, fault)
        elif path.name == "index.json" and path.exists():
            listed = json.loads(path.read_bytes())["shards"]
            shards = [
                path.parent / shard[kind] for shard in listed for kind in ("sequences", "maps")
            ]
            yield from (broken := list(damaged_among(shards)))
            if broken or not all(map(Path.exists, shards)):
                yield Damaged(path, "one of its shards is not whole")


def _aside(path: Path) -> Path:
    return path.with_name(f".{path.name}.damaged")


def _fault(file: Path) -> str | None:
    """A failure to read is no fault of the bytes, and is raised."""
    import h5py
    from safetensors import SafetensorError, safe_open

    try:
        if file.suffix == ".json":
            json.loads(file.read_bytes())
        elif file.suffix == ".h5":
            h5py.File(file, "r", locking=False).close()
        elif file.suffix == ".safetensors":
            with safe_open(file, "numpy"):
                pass
    except (ValueError, SafetensorError, OSError) as error:
        if getattr(error, "errno", None) or (isinstance(error, OSError) and file.suffix != ".h5"):
            raise
        return f"{file.name}: {error}"
    return None
