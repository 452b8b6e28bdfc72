"""An experiment as it runs on one dataset: its model, features, training and search."""

from dataclasses import asdict, dataclass
from typing import Any, TypeVar

from posvc.errors import PosvcError
from posvc.settings.asgn import AsgnSettings
from posvc.settings.config import Config, DatasetSettings, ExperimentDefinition, Stages
from posvc.settings.features import FeatureRecipe
from posvc.settings.gfn import GfnSettings
from posvc.settings.overlay import overlay
from posvc.settings.parse import parse, pick
from posvc.settings.search import SearchSettings
from posvc.settings.video import FrameRequest

T = TypeVar("T", bound=Any)


@dataclass(frozen=True)
class Experiment:
    name: str
    family: str  # gfn or asgn
    model: GfnSettings | AsgnSettings
    features: tuple[FeatureRecipe, ...]
    training: Stages
    search: SearchSettings
    scst: bool
    members: int


def resolve_experiment(name: str, config: Config, dataset: DatasetSettings) -> Experiment:
    where = f"experiment_definitions.{name}"
    definition = ExperimentDefinition(**_inherited(name, config, ()))
    if not (definition.model and definition.streams):
        raise PosvcError(f"{where} needs 'model' and 'streams', or 'like' to take them from.")
    family = definition.model
    model = _changed(getattr(dataset, family), definition.architecture, f"{where}.architecture")
    if isinstance(model, GfnSettings):
        model.check_streams(len(definition.streams))
    steps = dataset.steps.sequence if family == "gfn" else dataset.steps.map
    training = getattr(dataset.training, family)
    return Experiment(
        name=name,
        family=family,
        model=model,
        features=tuple(_recipe(s, steps, config, dataset, where) for s in definition.streams),
        training=_changed(training, definition.training, f"{where}.training"),
        search=_changed(dataset.search, definition.search, f"{where}.search"),
        scst=bool(definition.scst),
        members=definition.members or 1,
    )


def _inherited(name: str, config: Config, heirs: tuple[str, ...]) -> dict[str, Any]:
    if name in heirs:
        chain = " -> ".join((*heirs, name))
        raise PosvcError(f"Experiments are 'like' each other in a circle: {chain}. Break it.")
    if len(heirs) > 100:
        raise PosvcError(f"Experiment '{heirs[0]}' heads a chain of over 100 'like's. Shorten it.")
    definition = pick(config.experiment_definitions, name, "experiment")
    own = {key: value for key, value in asdict(definition).items() if value is not None}
    parent = _inherited(definition.like, config, (*heirs, name)) if definition.like else {}
    return overlay(parent, own)


def _changed(settings: T, changes: dict[str, Any] | None, where: str) -> T:
    return parse(type(settings), overlay(asdict(settings), changes), where) if changes else settings


def _recipe(
    stream: str, steps: int, config: Config, dataset: DatasetSettings, where: str
) -> FeatureRecipe:
    """`stream` is one of the dataset's streams, or a backbone's own name."""
    places = asdict(dataset.streams)
    pick({**places, **config.backbones}, stream, "stream or backbone", f"{where}.streams")
    name = places.get(stream, stream)
    backbone = config.backbones[name]
    frames = {
        "stills": FrameRequest("rgb", dataset.frames.still_short_side, count=steps),
        "video": FrameRequest("rgb", dataset.frames.short_side, fps=dataset.frames.fps),
        "flow": dataset.flow.frames,
        "features": None,
    }[backbone.inputs]
    flow = dataset.flow if backbone.inputs == "flow" else None
    return FeatureRecipe(name, backbone, steps, dataset.grid, dataset.precision, frames, flow)
