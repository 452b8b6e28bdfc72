"""What the planner reads of a model folder that config names, which may come from a stranger."""

from dataclasses import replace
from pathlib import Path

from posvc.errors import PosvcError
from posvc.files import hash_file
from posvc.models.folder.bundled import with_bundled_files
from posvc.models.folder.consent import Consent
from posvc.models.folder.layout import FAMILY_FILE, check_file
from posvc.models.folder.manifest import read_manifest
from posvc.models.folder.recipe import ModelRecipe, damaged_recipe, read_recipe, stored_family
from posvc.settings.backbones import RANDOM_WEIGHTS, BackboneSettings
from posvc.settings.config import Config, ExperimentDefinition
from posvc.settings.experiments import FinishedModel
from posvc.settings.families import import_family
from posvc.settings.load import is_name
from posvc.settings.parse import parse
from posvc.settings.video import FeatureRecipe


def open_model(folder: Path, definition: ExperimentDefinition, config: Config) -> FinishedModel:
    """It runs no code of the folder's, and plans no download of its choice, without consent."""
    runs, search = read_manifest(folder)
    recipe = read_recipe(runs[0])
    family, code = _family(runs[0], recipe, definition, config)
    try:
        model = import_family(code).read_settings(recipe.settings, "settings")
        features = [parse(FeatureRecipe, stream.recipe, "streams") for stream in recipe.streams]
        if not (features and all(is_name(each.name) for each in features)):
            raise PosvcError("It has no streams, or one whose name is not that of a backbone.")
    except PosvcError as error:
        raise damaged_recipe(runs[0], error) from error
    here = tuple(_made_here(each, folder, definition, config) for each in features)
    return FinishedModel(folder, tuple(runs), family, code, model, here, search)


def _family(
    run: Path, recipe: ModelRecipe, definition: ExperimentDefinition, config: Config
) -> tuple[str, str]:
    """The family's name and code. Training goes on with the user's own file, even if edited."""
    name, copy = str(recipe.settings.get("type")), run / FAMILY_FILE
    if not recipe.own_family:
        stored_family(run, trust_code=False)  # which refuses a name that this posvc lacks
        return name, config.family_codes[name]
    check_file(copy)
    if name in config.families:
        own = config.family_codes[name]
        if definition.start_from or hash_file(Path(own)) == hash_file(copy):
            return name, own
    _consent(definition).check_family(run)
    return f"own-{hash_file(copy)[:8]}", str(copy)


def _made_here(
    recipe: FeatureRecipe, folder: Path, definition: ExperimentDefinition, config: Config
) -> FeatureRecipe:
    """The recipe with this machine's paths: to the folder's copies, or to imported features."""
    if recipe.backbone.inputs == "features":
        saved = config.backbones.get(recipe.name)
        if not (saved and saved.inputs == "features"):
            raise PosvcError(
                f"{folder} was trained on imported features. Define backbones.{recipe.name} as "
                "{type: features, path: ...}, with the same kind of features for these clips."
            )
        return replace(recipe, backbone=saved)
    recipe = with_bundled_files(recipe, folder)
    backbone, consent = recipe.backbone, _consent(definition)
    consent.check_backbone(folder, backbone)
    if _could_download(backbone):
        consent.check_download(folder, backbone, config.backbones.values())
    return recipe


def _could_download(backbone: BackboneSettings) -> bool:
    """On a node with an empty cache. Some random weights still take their sizes from the hub."""
    published = backbone.takes_weights and backbone.type != "custom" and not backbone.weights
    sizes = backbone.has_folder and backbone.weights == RANDOM_WEIGHTS
    return bool(backbone.weights_url) or published or sizes


def _consent(definition: ExperimentDefinition) -> Consent:
    return Consent(bool(definition.trust_code), bool(definition.allow_download), in_config=True)
