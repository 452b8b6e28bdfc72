"""What each model's family measured about it on the validation split, as one table a family."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from posvc.models.folder.history import read_history
from posvc.models.folder.recipe import read_recipe
from posvc.report.inputs import Run
from posvc.report.tables.layout import Cell


@dataclass(frozen=True)
class Diagnoses:
    columns: dict[str, str] = field(default_factory=dict)  # by title, what it measures
    values: dict[str, dict[str, list[float]]] = field(default_factory=dict)  # by experiment, title

    def cells(self, experiment: str) -> list[Cell]:
        found = (self.values[experiment].get(title) for title in self.columns)
        return [Cell.over_seeds(values, digits=3) if values else Cell(None) for values in found]

    @property
    def notes(self) -> list[str]:
        titles: dict[str, list[str]] = {}
        for title, about in self.columns.items():
            titles.setdefault(about, []).append(title)
        return [f"{'; '.join(sharing)}: {about}" for about, sharing in titles.items()]


def diagnoses(experiments: Mapping[str, Sequence[Run]]) -> dict[str, Diagnoses]:
    """By family, over each experiment's seeds and members."""
    tables: dict[str, Diagnoses] = {}
    for name, runs in experiments.items():
        for folder in dict.fromkeys(folder for run in runs for folder in run.trained):
            family, stages = read_recipe(folder).settings["type"], read_history(folder)
            for found in stages[-1]["diagnostics"] if stages else ():
                table, title = tables.setdefault(family, Diagnoses()), found["title"]
                table.columns[title] = found["about"]
                table.values.setdefault(name, {}).setdefault(title, []).append(found["value"])
    return tables
