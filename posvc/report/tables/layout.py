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
MISPRINT_MARK = "†"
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

    @property
    def facts(self) -> tuple[str, ...]:
        counts = ["" if count is None else str(count) for count in (self.clips, self.seeds)]
        return (self.label, self.source, self.backbones, *counts)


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

    FACTS = ("Model", "Source", "Backbones", "Clips", "Seeds")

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
