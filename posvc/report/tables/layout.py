"""A finished table, apart from any markup. The report reads it back from JSON."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Literal, Self

from posvc.files import read_versioned, write_versioned

Source = Literal["measured", "published", "difference", "paired test"]
METRIC_NAMES = {
    **{f"Bleu_{order}": f"BLEU-{order}" for order in range(1, 5)},
    "ROUGE_L": "ROUGE-L",
}
MISPRINT_MARK, BEST_MARK = "†", "★"
VALIDATION_COLUMN = "Val. CIDEr"
SMALLEST_SHOWN_P = 0.001


@dataclass(frozen=True)
class Cell:
    value: float | None
    deviation: float | None = None  # over seeds
    low: float | None = None
    high: float | None = None
    p: float | None = None
    signed: bool = False
    digits: int = 1
    misprint: bool = False

    @classmethod
    def over_seeds(cls, values: Sequence[float], digits: int = 1) -> Self:
        return cls(fmean(values), stdev(values) if len(values) > 1 else None, digits=digits)

    @property
    def headline(self) -> str:
        if self.value is None:
            return "n/a"
        spread = "" if self.deviation is None else f" ± {self.deviation:.{self.digits}f}"
        return self._number(self.value) + spread + (MISPRINT_MARK if self.misprint else "")

    @property
    def details(self) -> list[str]:
        details = []
        if self.low is not None and self.high is not None:
            details.append(f"[{self._number(self.low)}, {self._number(self.high)}]")
        if self.p is not None:
            tiny = self.p < SMALLEST_SHOWN_P
            details.append(f"p < {SMALLEST_SHOWN_P}" if tiny else f"p = {self.p:.3f}")
        return details

    def _number(self, value: float) -> str:
        return f"{value:{'+' if self.signed else ''}z.{self.digits}f}"


@dataclass(frozen=True)
class Line:
    label: str
    source: Source
    dataset: str  # where the figures come from
    cells: tuple[Cell, ...]
    experiment: str = ""
    backbones: str = ""
    clips: int | None = None
    seeds: int | None = None
    validation: float | None = None  # the CIDEr by which the best row is chosen
    best: bool = False

    @property
    def facts(self) -> tuple[str, ...]:
        counts = ["" if count is None else str(count) for count in (self.clips, self.seeds)]
        label = f"{self.label} {BEST_MARK}" if self.best else self.label
        return (label, self.source, self.backbones, *counts)


@dataclass(frozen=True)
class Section:
    heading: str
    lines: tuple[Line, ...]


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    columns: tuple[str, ...]
    sections: tuple[Section, ...]
    notes: tuple[str, ...]
    figure: str | None = None  # the name of a picture beside the table's files

    @property
    def fact_names(self) -> list[str]:
        """Of the columns that stand before the figures."""
        names = ["Model", "Source", "Backbones", "Clips", "Seeds"]
        return [*names, VALIDATION_COLUMN] if self.has_validation else names

    def facts(self, line: Line) -> list[str]:
        validation = "" if line.validation is None else Cell(line.validation).headline
        return [*line.facts, validation] if self.has_validation else list(line.facts)

    @property
    def has_validation(self) -> bool:
        return any(line.validation is not None for line in self.lines)

    @property
    def column_names(self) -> list[str]:
        return [METRIC_NAMES.get(column, column) for column in self.columns]

    @property
    def lines(self) -> list[Line]:
        return [line for section in self.sections for line in section.lines]


def write_table_json(path: Path, table: Table) -> None:
    write_versioned(path, "table", 1, {"table": asdict(table)})


def read_table_json(path: Path) -> Table:
    from posvc.settings.parse import parse  # pydantic: only the report needs it

    return parse(Table, read_versioned(path, "table", 1)["table"], str(path))
