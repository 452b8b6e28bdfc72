"""A copy of a model folder that also holds its backbones' published weights."""

from pathlib import Path

from posvc.backbones.weights import find_weights
from posvc.errors import PosvcError
from posvc.models.folder.bundled import bundle, with_bundled_files
from posvc.models.folder.checks import check_run
from posvc.models.folder.layout import copy_plain_files
from posvc.models.folder.manifest import read_manifest
from posvc.settings.backbones import RANDOM_WEIGHTS


def copy_whole(model: Path, copy: Path) -> None:
    """A pretrained family's checkpoint is copied too, as the weights of its first backbone."""
    runs, _ = read_manifest(model)
    for folder in dict.fromkeys([model, *runs]):
        copy_plain_files(folder, copy / folder.relative_to(model))
    for recipe in check_run(runs[0]):
        backbone = with_bundled_files(recipe, model).backbone
        if backbone.weights == RANDOM_WEIGHTS and backbone.has_folder:
            raise PosvcError(
                f"{model} has the backbone {recipe.name} with random weights, whose sizes only the "
                "hub's cache can hold. Export a model that was trained on real weights."
            )
        for source in filter(None, (find_weights(backbone), backbone.source_file)):
            bundle(source, copy, recipe.name)
