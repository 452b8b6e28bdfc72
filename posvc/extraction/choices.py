"""Choosing `auto` once for a dataset, so that nodes of different kinds never mix two ways."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from posvc.errors import PosvcError
from posvc.files import read_versioned, write_versioned
from posvc.machine.gpus import gpu_problem
from posvc.store import hdf5

VERSION = 1


def choose_once(
    path: Path,
    shards: Path,
    name: str,
    resolve: Callable[[], str],
    problem: Callable[[str], str | None],
) -> str:
    """What the first job resolved, or what made the folder `shards`, if this machine can too."""
    with FileLock(path.with_name(f".{path.name}.lock")):
        if not _is_whole(path):
            # The CPU's choice would outlive the cure of the GPU.
            if fault := gpu_problem():
                raise PosvcError(fault)
            write_versioned(
                path, "choice", VERSION, {"choice": _made_with(shards, name) or resolve()}
            )
        choice: str = read_versioned(path, "choice", VERSION)["choice"]
    if reason := problem(choice):
        raise PosvcError(
            f"An earlier job chose the {name} {choice} for this dataset ({path}), and this "
            f"machine cannot follow it. {reason} Run on a machine like the first, or name a "
            f"{name} in the config in place of auto, which computes all clips anew."
        )
    return choice


def _made_with(shards: Path, name: str) -> str | None:
    for path in sorted(shards.glob("*.h5")):
        with suppress(PosvcError), hdf5.open_file(path) as file:
            return json.loads(file.attrs["producer"]).get(name.replace(" ", "_"))
    return None


def _is_whole(path: Path) -> bool:
    """A damaged choice is made again. Should it differ, the index refuses the mixed shards."""
    try:
        json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return False
    return True
