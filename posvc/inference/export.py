"""A copy of a model folder that captions with no network and an empty cache."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from posvc.backbones.weights import find_weights
from posvc.errors import PosvcError
from posvc.inference.loading import load_folders
from posvc.models.folder.checks import check_run
from posvc.models.folder.manifest import bundle, read_manifest, with_bundled_files
from posvc.settings.backbones import RANDOM_WEIGHTS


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
        _copy_runs(model, copy)
        _copy_backbones(model, copy)
        write_card(model, copy, output.name)
        copy.rename(output)


def _copy_runs(model: Path, copy: Path) -> None:
    runs, _ = read_manifest(model)
    for folder in dict.fromkeys([model, *runs]):
        target = copy / folder.relative_to(model)
        target.mkdir()
        for file in folder.iterdir():
            if file.is_file() and not file.name.startswith("."):
                shutil.copyfile(file, target / file.name)


def _copy_backbones(model: Path, copy: Path) -> None:
    """A pretrained family's checkpoint is among them, as the weights of its first backbone."""
    runs, _ = read_manifest(model)
    for recipe in check_run(runs[0]):
        backbone = with_bundled_files(recipe, model).backbone
        if backbone.weights == RANDOM_WEIGHTS and backbone.has_folder:
            raise PosvcError(
                f"{model} has the backbone {recipe.name} with random weights, whose sizes only the "
                "hub's cache can hold. Export a model that was trained on real weights."
            )
        for source in filter(None, (find_weights(backbone), backbone.source_file)):
            bundle(source, copy, recipe.name)
