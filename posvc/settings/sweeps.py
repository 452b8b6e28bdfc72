"""A sweep: one definition that stands for an experiment at each point of a grid of settings."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from posvc.errors import PosvcError
from posvc.settings.config import Config, ExperimentDefinition
from posvc.settings.parse import overlay, parse
from posvc.settings.tables import RowSettings, TableSettings

MOST_POINTS = 1000  # of all sweeps together

Key = tuple[str, ...]


@dataclass(frozen=True)
class Point:
    name: str
    label: str
    changes: dict[str, Any]  # keys of an experiment's definition


def expand_sweeps(config: Config) -> Config:
    """Define an experiment for each point, and give it a row wherever a table has its sweep."""
    definitions = dict(config.experiment_definitions)
    grids = {name: _grid(name, config) for name, each in definitions.items() if each.sweep}
    if sum(math.prod(map(len, grid.values())) for grid in grids.values()) > MOST_POINTS:
        raise PosvcError(
            f"The sweeps of {', '.join(grids)} make over {MOST_POINTS:,} experiments. "
            "Try fewer keys or values at a time."
        )
    for name in grids:
        where = f"experiment_definitions.{name}.sweep"
        for point in _points(name, config):
            if point.name in definitions:
                raise PosvcError(
                    f"{where} makes a second experiment named '{point.name}'. Remove the repeated "
                    "value, or rename the other experiment."
                )
            definition = parse(ExperimentDefinition, point.changes, where)
            definitions[point.name] = replace(definition, like=name)
    tables = {name: _with_points(name, t, config) for name, t in config.table_definitions.items()}
    return replace(config, experiment_definitions=definitions, table_definitions=tables)


def experiments_of(name: str, config: Config) -> list[str]:
    """The points of a sweep, or else the experiment itself."""
    is_sweep = config.experiment_definitions[name].sweep
    return [point.name for point in _points(name, config)] if is_sweep else [name]


def _points(name: str, config: Config) -> Iterator[Point]:
    """A name holds the point's own values alone, so adding a value renames no other point."""
    grid = _grid(name, config)
    titles = [_title(key, grid) for key in grid]
    for values in product(*grid.values()):
        pairs = list(zip(titles, map(_spelt, values), strict=True))
        yield Point(
            name="+".join([name, *(_for_a_file(f"{title}-{value}") for title, value in pairs)]),
            label=", ".join(f"{title} {value}" for title, value in pairs),
            changes=overlay(*map(_nested, grid, values)),
        )


def _grid(name: str, config: Config) -> dict[Key, list[Any]]:
    """The values of each key, whether keys are nested or written with dots."""
    where, grid = f"experiment_definitions.{name}.sweep", dict[Key, list[Any]]()

    def add(key: Key, values: object) -> None:
        if isinstance(values, Mapping) and values:
            for part, inner in values.items():
                add((*key, *part.split(".")), inner)
        elif key[0] in ("like", "sweep"):
            raise PosvcError(f"{where} cannot vary '{key[0]}'. Define a sweep for each value.")
        elif not (isinstance(values, list) and values):
            raise PosvcError(f"{where}.{'.'.join(key)} needs a list of values. Write [a, b].")
        elif any(key[: len(other)] == other[: len(key)] for other in grid):
            raise PosvcError(f"{where} varies '{'.'.join(key)}' twice. Keep one list for it.")
        else:
            grid[key] = values

    add((), config.experiment_definitions[name].sweep)
    return dict(sorted(grid.items()))


def _title(key: Key, grid: Mapping[Key, object]) -> str:
    """As few of a key's last parts as tell it from the others."""
    others = [other for other in grid if other != key]
    endings = (key[-count:] for count in range(1, len(key) + 1))
    return ".".join(next((e for e in endings if all(o[-len(e) :] != e for o in others)), key))


def _spelt(value: object) -> str:
    """One spelling for each value: YAML reads 1e-4 as text, and 1.0e-4 as a number."""
    if isinstance(value, Mapping):
        return " ".join(f"{key} {_spelt(value[key])}" for key in sorted(value))
    if isinstance(value, list):
        return " ".join(map(_spelt, value))
    if value is None or isinstance(value, bool):
        return str(value).lower().replace("none", "null")
    with suppress(ValueError):
        return repr(float(str(value))).removesuffix(".0")
    return str(value)


def _for_a_file(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", text)


def _nested(key: Key, value: Any) -> dict[str, Any]:
    return {key[0]: _nested(key[1:], value) if key[1:] else value}


def _with_points(name: str, table: TableSettings, config: Config) -> TableSettings:
    rows: dict[str, RowSettings] = {}
    for experiment, row in table.rows.items():
        definition = config.experiment_definitions.get(experiment)
        if definition and definition.sweep:
            for point in _points(experiment, config):
                own = RowSettings(f"{row.label} ({point.label})", row.against)
                rows[point.name] = table.rows.get(point.name, own)
        else:
            rows[experiment] = row
    try:
        return replace(table, rows=rows)
    except ValueError as error:
        raise PosvcError(f"table_definitions.{name}, with a row for each point: {error}") from None
