"""From the user's config to checked settings, and the work that they ask for."""

import fnmatch
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, get_args

from posvc.errors import PosvcError
from posvc.settings.config import Config, ConfigFile, DatasetSettings, Names
from posvc.settings.corpus import TaggerSettings
from posvc.settings.experiments import (
    Experiment,
    Predictions,
    overridden_keys,
    parse_dataset,
    resolve_experiment,
    whole_definition,
)
from posvc.settings.learned import LearnedName
from posvc.settings.outside import OpenModel, outside_key, resolve_outside
from posvc.settings.parse import overlay, parse, pick
from posvc.settings.reading import plain_config, read_own
from posvc.settings.sweeps import expand_sweeps, experiments_of
from posvc.settings.tables import METRICS, WORDING_METRICS, TableSettings, comparison_table
from posvc.settings.video import FeatureRecipe

NAME = r"[A-Za-z0-9][A-Za-z0-9_.+-]*"
LONGEST_NAME = 150


@dataclass(frozen=True)
class Study:
    """All that is asked for on one dataset."""

    name: str
    settings: DatasetSettings
    experiments: dict[str, Experiment | Predictions]
    tables: dict[str, TableSettings]
    # By experiment, what it is defined to have in place of a key that the user set for the dataset.
    overridden: dict[str, list[str]] = field(default_factory=dict)

    @property
    def models(self) -> dict[str, Experiment]:
        """The experiments that have a model, which is all but the files of predictions."""
        return {name: e for name, e in self.experiments.items() if isinstance(e, Experiment)}

    @property
    def trained(self) -> dict[str, Experiment]:
        """The experiments whose model is made here."""
        return {name: each for name, each in self.models.items() if not each.is_finished}

    @property
    def needed_splits(self) -> tuple[str, ...]:
        """Those that must have clips."""
        return ("train", "val", "test") if self.trained else (self.settings.table_split,)

    def seeds(self, experiment: str) -> range:
        return range(self.settings.seeds if experiment in self.trained else 1)

    @property
    def recipes(self) -> list[FeatureRecipe]:
        return list(dict.fromkeys(r for e in self.models.values() for r in e.features))

    @property
    def taggers(self) -> list[TaggerSettings]:
        kinds = {table.kind for table in self.tables.values()}
        tagger = [self.settings.text.tagger] if self.trained or kinds & {"tags", "control"} else []
        return [*tagger, *([self.settings.judge] if "control" in kinds else [])]


def workflow_folder() -> Path:
    """Where the Snakefile and config.yaml are: inside a wheel's package, or atop a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "workflow" if (package / "workflow").is_dir() else package.parent


def load_config(user: Mapping[str, Any]) -> Config:
    """Lay the user's keys over config.yaml."""
    user = plain_config(user)
    for key, definitions in ("experiments", "experiment"), ("tables", "table"), ("dataset", ""):
        if isinstance(user.get(key), Mapping):
            home = f"{definitions}_definitions" if definitions else "datasets"
            raise PosvcError(f"'{key}' only selects by name. Put definitions under '{home}'.")
    defaults = read_own(workflow_folder() / "config.yaml")
    config = expand_sweeps(Config(**vars(parse(ConfigFile, overlay(defaults, user))), written=user))
    named = config.datasets, config.backbones, config.families, config.experiment_definitions
    for name in (name for group in (*named, config.table_definitions) for name in group):
        if not is_name(name):
            raise PosvcError(
                f"'{name}' becomes a file name. Rename it with letters, digits and _ . + - only, "
                f"{LONGEST_NAME} at most."
            )
    return config


def is_name(text: str) -> bool:
    return bool(re.fullmatch(NAME, text)) and len(text) <= LONGEST_NAME


def load_studies(config: Config, open_model: OpenModel | None = None) -> list[Study]:
    """Check every dataset, experiment and table, and return the selected ones."""
    datasets = {name: dataset_settings(name, config) for name in config.datasets}
    for name, table in config.table_definitions.items():
        for row in table.rows:
            pick(config.experiment_definitions, row, "experiment", f"the rows of table {name}")
    selected = _select(config.dataset, datasets, "dataset")
    if not selected:
        raise PosvcError(f"'dataset' is empty. Choose from: {', '.join(datasets)}.")
    return [_study(name, datasets[name], config, open_model) for name in selected]


def default_experiment(config: Config) -> Experiment:
    """The one that captions when no model is named, as it is on the default dataset."""
    dataset = dataset_settings(_select(config.dataset, config.datasets, "dataset")[0], config)
    return resolve_experiment(config.default_model.experiment, config, dataset)


def dataset_settings(name: str, config: Config) -> DatasetSettings:
    own, where = config.datasets[name], f"datasets.{name}"
    preset = str(own.get("preset", config.preset))
    home = Path("results", name) if own.get("format") == "demo" else Path("data", name)
    paths = {"preset": preset, "videos": home / "videos", "captions": home / "annotations"}
    preset_keys = pick(config.presets, preset, "preset", where)
    keys = overlay(paths, config.dataset_defaults, preset_keys, own)
    shared = config.written.get("dataset_defaults"), config.written.get("presets", {}).get(preset)
    settings = parse_dataset(keys, preset_keys, overlay(*shared, own), config, where)
    for place, backbone in asdict(settings.streams).items():
        pick(config.backbones, backbone, "backbone", f"{where}.streams.{place}")
    return settings


def _study(
    name: str, settings: DatasetSettings, config: Config, open_model: OpenModel | None
) -> Study:
    defined = {e: whole_definition(e, config) for e in config.experiment_definitions}
    known: dict[str, Experiment | Predictions] = {
        each: resolve_experiment(each, config, settings)
        for each, definition in defined.items()
        if not definition.sweep and not outside_key(definition)
    }
    asked = config.experiments is not None or config.tables is not None
    choice = config if asked else settings
    tables = {
        table: config.table_definitions[table]
        for table in _select(choice.tables or (), config.table_definitions, "table")
    }
    names = _select(choice.experiments or (), defined, "experiment")
    names = list(dict.fromkeys(point for each in names for point in experiments_of(each, config)))
    names += [row for table in tables.values() for row in table.rows]
    if not names:
        raise PosvcError(f"Nothing is selected for {name}. Name 'experiments' or 'tables'.")
    # Only if it is selected must an experiment's folder or file be there.
    known |= {e: resolve_outside(e, config, settings, open_model) for e in names if e not in known}
    for table_name, table in tables.items():
        for row in table.rows:
            _check_row(table_name, table, known[row])
    if choice.experiments:
        tables |= comparison_table(names, settings.added_metrics, config.table_definitions)
    _check_metrics(name, settings, tables)
    overridden = {e: keys for e in names if (keys := overridden_keys(e, config, settings))}
    return Study(name, settings, {name: known[name] for name in names}, tables, overridden)


def _check_row(name: str, table: TableSettings, experiment: Experiment | Predictions) -> None:
    model = (
        experiment.model if isinstance(experiment, Experiment) and experiment.members == 1 else None
    )
    needs = {
        "control": (model and model.takes_syntax, "can be asked for a syntax"),
        "tags": (model and model.has_tag_table, "predict each word's tag"),
    }
    if table.kind in needs:
        fits, ability = needs[table.kind]
        if not fits:
            raise PosvcError(
                f"Table {name} takes single models that {ability}. "
                f"Remove the row '{experiment.name}'."
            )


def _check_metrics(name: str, dataset: DatasetSettings, tables: dict[str, TableSettings]) -> None:
    for metric in dataset.metrics:
        if not os.path.isfile(metric.file):  # noqa: PTH113 (Path's raises on an overlong name)
            raise PosvcError(
                f"There is no file {metric.file}. Correct custom_metrics.{metric.name} of {name}."
            )
    known = dict.fromkeys([*METRICS, *WORDING_METRICS, *dataset.added_metrics])
    for table_name, table in tables.items():
        for column in table.metrics or ():
            if column in get_args(LearnedName) and column not in known:
                raise PosvcError(
                    f"Table {table_name} shows {column}, which {name} does not score. Add it to "
                    "that dataset's 'learned_metrics'."
                )
            pick(known, column, "metric", f"table {table_name} on {name}")


def _select(names: Names, known: Mapping[str, object], what: str) -> list[str]:
    """Names may be patterns, such as gfn-*."""
    listed: Iterable[str] = names.split(",") if isinstance(names, str) else names
    selected: list[str] = []
    for name in filter(None, map(str.strip, listed)):
        matches = fnmatch.filter(known, name)
        if not matches:
            pick(known, name, what)
        selected += matches
    return list(dict.fromkeys(selected))
