"""A copy of a model folder that captions with no network and an empty cache."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from posvc.errors import PosvcError
from posvc.inference.loading import load_folders
from posvc.models.folder.export import copy_whole


def export(
    model: Path,
    output: Path,
    trust_code: bool,
    allow_download: bool,
    write_card: Callable[[Path, Path, str], None],
) -> None:
    """`output` appears whole or not at all. `write_card` gets the model, its copy and the name."""
    if output.exists() and not (output.is_dir() and not any(output.iterdir())):
        raise PosvcError(f"{output} already exists. Remove it, or name a new folder.")
    load_folders([model], trust_code, allow_download)  # checks it, and fetches what it lacks
    output = output.resolve()
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".export-", dir=output.parent)
    except OSError as error:
        raise PosvcError(f"Cannot make {output} ({error.strerror}). Name another.") from error
    with scratch:
        copy = Path(scratch.name, "model")
        copy_whole(model, copy)
        write_card(model, copy, output.name)
        copy.rename(output)
