"""`posvc fetch`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, confirm

_FROM = "A mirror's address, or the archive or its folder on this machine."
_CHECKSUM = "The archive's MD5 or SHA-256 if it differs from the publishers', or 'any'."


def fetch(
    dataset: Annotated[str, Argument(help="msvd, msrvtt or activitynet (its captions).")],
    origin: Annotated[str | None, Option("--from", help=_FROM)] = None,
    checksum: Annotated[str | None, Option(help=_CHECKSUM)] = None,
    into: Annotated[Path | None, Option(help="The folder to fill, if not data/DATASET.")] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="At a terminal, do not ask first.")] = False,
) -> None:
    """Download a published dataset, verify it, and unpack it where the workflow looks."""
    from posvc.datasets import fetch as fetching

    folder = into or Path("data", dataset)
    wanted = fetching.plan_fetch(dataset, folder, origin, checksum)
    if not wanted:
        print(f"{dataset} is already in {folder}, so there is nothing to do.")
        return
    print(f"Fetching {dataset} into {folder}:")
    for file in wanted:
        size = "size unknown" if file.size is None else fetching.readable_size(file.size)
        print(f"  {file.name} ({size}) from {file.source}", flush=True)
    if not yes and sys.stdin.isatty():
        confirm("Go on?", default=True, abort=True)
    for line in fetching.fetch(dataset, folder, wanted):
        print(line, flush=True)
    print(fetching.describe(dataset, folder))
    if folder != Path("data", dataset):
        videos, annotations = folder / "videos", folder / "annotations"
        print(f"Under datasets.{dataset}, set videos: {videos} and captions: {annotations}.")
    print(f"The workflow reads it with: posvc run --cores all --config dataset={dataset}")
