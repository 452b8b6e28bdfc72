"""An experiment as it runs on one dataset: its model, features, training and search."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, TypeVar

from posvc.errors import PosvcError
from posvc.settings.config import Config, DatasetSettings, ExperimentDefinition
from posvc.settings.families import BUILT_IN, ModelSettings, family_file, import_family
from posvc.settings.parse import overlay, parse, pick, suggestion
from posvc.settings.search import SearchSettings
from posvc.settings.training import Stage, Stages, TrainingSettings
from posvc.settings.video import FeatureRecipe, FrameRequest

T = TypeVar("T", bound=Any)


@dataclass(frozen=True)
class StageSettings:
    """All that decides one stage, but for its features and the stages before it."""

    name: Stage
    model: ModelSettings
    training: TrainingSettings


@dataclass(frozen=True)
class FinishedModel:
    """What a model folder says of itself."""

    folder: Path
    runs: tuple[Path, ...]  # several make an ensemble
    family: str
    family_code: str
    model: ModelSettings
    features: tuple[FeatureRecipe, ...]
    search: SearchSettings


@dataclass(frozen=True)
class Predictions:
    """An experiment that has no model here, only somebody else's captions."""

    name: str
    files: dict[str, Path]  # by split
    partial: bool = False  # they may cover only part of a split

    @property
    def sources(self) -> list[Path]:
        return list(self.files.values())


@dataclass(frozen=True)
class Experiment:
    name: str
    family: str
    family_code: str  # the family's package, or the user's file; `load_family` takes either
    model: ModelSettings
    features: tuple[FeatureRecipe, ...]
    stages: tuple[StageSettings, ...]  # in the order of training
    search: SearchSettings
    members: int
    source: FinishedModel | None = None  # its stages start from this; with none, it is this

    @property
    def sources(self) -> list[Path]:
        return [self.source.folder] if self.source else []

    @property
    def source_folder(self) -> Path | None:
        return self.source.folder if self.source else None

    @property
    def reads_video(self) -> bool:
        return any(recipe.frames for recipe in self.features)

    @property
    def is_finished(self) -> bool:
        return self.source is not None and not self.stages

    @property
    def from_nothing(self) -> bool:
        learns = self.source is None and not self.model.untrained()
        return learns and not import_family(self.family_code).pretrained_with

    @property
    def family_file(self) -> Path | None:
        """None for a built-in family."""
        return family_file(self.family_code)


def parse_dataset(
    keys: Mapping[str, Any],
    preset: Mapping[str, Any],
    written: dict[str, Any],
    config: Config,
    where: str,
) -> DatasetSettings:
    """`keys` are all layers of a dataset in one. Beside the fixed keys, each family has its own."""
    fixed = {field.name for field in fields(DatasetSettings)}
    for name in config.families.keys() & {*fixed, *BUILT_IN}:
        raise PosvcError(f"families.{name}: posvc already uses the name '{name}'. Choose another.")
    families = {name: import_family(code) for name, code in config.family_codes.items()}
    _check_keys(keys, {*fixed, *families} - {"models", "written"}, where)
    training = dict(parse(dict[str, Any], keys.get("training", {}), f"{where}.training"))
    _check_keys(training, set(families), f"{where}.training")

    models = {}
    for name, family in families.items():
        own = overlay({name: {"type": name}}, {name: keys.get(name, {})})[name]
        models[name] = family.read_settings(own, f"{where}.{name}")
        in_preset = isinstance(preset.get("training"), Mapping) and name in preset["training"]
        if family.trains_like and (name in config.families or not in_preset):
            like = pick(training, family.trains_like, "family", f"the trains_like of {name}")
            training = overlay({name: like}, training)
        training.setdefault(name, {})  # so that the message names what is missing
    rest = {key: value for key, value in keys.items() if key not in families}
    rest |= {"training": training, "models": {}, "written": written}
    return replace(parse(DatasetSettings, rest, where), models=models)


def resolve_experiment(name: str, config: Config, dataset: DatasetSettings) -> Experiment:
    """One that is trained from its definition alone. `outside.py` resolves the others."""
    where, definition = f"experiment_definitions.{name}", whole_definition(name, config)
    if not (definition.model and definition.streams):
        raise PosvcError(f"{where} needs 'model' and 'streams', or 'like' to take them from.")
    family, dataset = definition.model, with_defaults(dataset, definition, where)
    code = pick(config.family_codes, family, "model family", f"{where}.model")
    model = changed(dataset.models[family], definition.architecture, f"{where}.architecture")
    model.check_streams(len(definition.streams))
    outline = import_family(code)
    steps = model.own_steps() or getattr(dataset.steps, outline.reads)
    features = tuple(_recipe(s, steps, config, dataset, where) for s in definition.streams)
    outline.check_backbone(features[0].backbone, f"{where}.streams")
    return Experiment(
        name=name,
        family=family,
        family_code=code,
        model=model,
        features=features,
        stages=stages_of(name, definition, model, dataset.training[family]),
        search=changed(dataset.search, definition.search, f"{where}.search"),
        members=definition.members or 1,
    )


def with_defaults(
    dataset: DatasetSettings, definition: ExperimentDefinition, where: str
) -> DatasetSettings:
    """An experiment's `defaults` win over posvc's own settings, and yield to the user's."""
    given, where = definition.defaults or {}, f"{where}.defaults"
    _check_keys(given, {"search", "frames", "training", *dataset.models}, where)
    given = parse(dict[str, dict[str, Any]], given, where)
    stages = parse(dict[str, dict[str, Any]], given.get("training", {}), f"{where}.training")
    _check_keys(stages, set(dataset.training), f"{where}.training")

    def apply(settings: T, *key: str) -> T:
        changes, written = _at(given, key), _at(dataset.written, key)
        return changed(settings, _unwritten(changes, written), ".".join([where, *key]))

    return replace(
        dataset,
        search=apply(dataset.search, "search"),
        frames=apply(dataset.frames, "frames"),
        models={name: apply(each, name) for name, each in dataset.models.items()},
        training={name: apply(each, "training", name) for name, each in dataset.training.items()},
    )


def overridden_keys(name: str, config: Config, dataset: DatasetSettings) -> list[str]:
    """Those that the user set for the dataset, and that posvc's own definition of `name` fixes."""
    family = whole_definition(name, config).model or ""
    own = config.written.get("experiment_definitions", {})
    fixed: dict[str, Any] = {}
    heir: str | None = name
    while heir:
        definition = config.experiment_definitions[heir]
        users = own.get(heir, {}).get("architecture") or {}
        # A sweep's point is defined by nobody's file, but its values are the user's.
        is_point = definition.like and config.experiment_definitions[definition.like].sweep
        for key, value in (definition.architecture or {}).items():
            fixed.setdefault(key, None if is_point or key in users else value)
        heir = definition.like
    written = _at(dataset.written, [family])
    return [
        f"{family}.{key}: {value}"
        for key, value in fixed.items()
        if value is not None and written.get(key, value) != value
    ]


def whole_definition(name: str, config: Config) -> ExperimentDefinition:
    """With the keys that it takes from others by `like`."""
    return ExperimentDefinition(**_inherited(name, config, ()))


def stages_of(
    name: str, definition: ExperimentDefinition, model: ModelSettings, usual: Stages
) -> tuple[StageSettings, ...]:
    training = changed(usual, definition.training, f"experiment_definitions.{name}.training")
    stages = []
    if pos_model := model.pos_stage():
        if training.pos is None:
            raise PosvcError(f"{name} has a POS stage. Add the key 'training.{model.type}.pos'.")
        stages.append(StageSettings("pos", pos_model, training.pos))
    stages.append(StageSettings("xe", model, training.xe))
    if definition.scst:
        stages.append(StageSettings("scst", model, training.scst))
    return tuple(stages)


def _check_keys(keys: Mapping[str, Any], known: set[str], where: str) -> None:
    if unknown := [str(key) for key in keys if key not in known]:
        lines = (f"Unknown key '{where}.{key}'. {suggestion(key, known)}" for key in unknown)
        raise PosvcError("\n".join(lines))


def _at(keys: Mapping[str, Any], path: Sequence[str]) -> Mapping[str, Any]:
    return _at(keys.get(path[0]) or {}, path[1:]) if path else keys


def _unwritten(defaults: Mapping[str, Any], written: Mapping[str, Any]) -> dict[str, Any]:
    left = {key: value for key, value in defaults.items() if key not in written}
    for key in defaults.keys() & written.keys():
        if isinstance(defaults[key], Mapping) and isinstance(written[key], Mapping):
            left[key] = _unwritten(defaults[key], written[key])
    return left


def _inherited(name: str, config: Config, heirs: tuple[str, ...]) -> dict[str, Any]:
    if name in heirs:
        chain = " -> ".join((*heirs, name))
        raise PosvcError(f"Experiments are 'like' each other in a circle: {chain}. Break it.")
    if len(heirs) > 100:
        raise PosvcError(f"Experiment '{heirs[0]}' heads a chain of over 100 'like's. Shorten it.")
    definition = pick(config.experiment_definitions, name, "experiment")
    own = {key: value for key, value in asdict(definition).items() if value is not None}
    parent = _inherited(definition.like, config, (*heirs, name)) if definition.like else {}
    return overlay(parent | {"sweep": None}, own)  # `like` takes a sweep's other keys alone


def changed(settings: T, changes: dict[str, Any] | None, where: str) -> T:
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
