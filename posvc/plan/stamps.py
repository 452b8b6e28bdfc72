"""Stamps: a second record of each job's params, kept with its results.

Snakemake reruns a job whose params have changed, but only while `.snakemake/` remembers the old
ones, and it never notices a damaged output. So each job leaves a stamp among its outputs, and takes
one marker as an input. The marker counts, and is renewed, only where a stamp shows what Snakemake
cannot know. Everywhere else it is `ancient`, and Snakemake gives its own reasons.
"""

import uuid
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from posvc.errors import PosvcError
from posvc.files import read_versioned, write_text, write_versioned

# A folder, since Snakemake overlooks the date of a small file whose bytes are the same.
MARKER = Path(".snakemake/posvc/stamp-differs-or-file-damaged")
TRACKED = ("settings", "code")  # the params that decide a result
EDITABLE = (".md", ".tex", ".csv", ".html")  # a user may have shortened these on purpose


class Marker:
    @cached_property
    def id(self) -> str:
        """Of this `.snakemake/`. Snakemake has a record of the jobs whose stamps bear it."""
        if not (MARKER / "id").exists():
            write_text(MARKER / "id", uuid.uuid4().hex)
        return (MARKER / "id").read_text()

    @cached_property
    def renewed(self) -> Path:
        MARKER.touch()
        return MARKER


def write_stamp(outputs: Any, params: Any, inputs: Any) -> None:
    """Each argument is one of Snakemake's named lists."""
    path = Path(outputs["stamp"])
    for name, fingerprint in params.get("code", {}).items():
        folder = next(parent for parent in path.parents if parent.name == ".stamps")
        write_text(folder / "code" / name, fingerprint)
    content = {
        "params": {name: params[name] for name in TRACKED if params.get(name)},
        "inputs": [name for name, files in inputs.items() if files],
        "sizes": {name: _size(Path(file)) for name, file in outputs.items() if name != "stamp"},
        "records": Marker().id,
    }
    write_versioned(path, "stamp", 1, content)


def read_stamp(outputs: Mapping[str, Path]) -> dict[str, Any] | None:
    with suppress(PosvcError):
        return read_versioned(outputs["stamp"], "stamp", 1)
    return None


def is_damaged(outputs: Mapping[str, Path], stamp: Mapping[str, Any]) -> bool:
    return any(
        path.suffix not in EDITABLE and path.exists() and _size(path) < stamp["sizes"].get(name, 0)
        for name, path in outputs.items()
    )


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())
