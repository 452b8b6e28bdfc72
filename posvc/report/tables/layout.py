"""A finished table, apart from any markup. The report reads it back from JSON."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Literal, Self

from posvc.files import read_versioned, write_versioned
from posvc.settings.tables import DISTINCT, LENGTH, NOVEL, UNSUPPORTED, WORDS_USED

Source = Literal["measured", "published", "difference", "paired test"]
Outcome = Literal["reproduced", "above", "below", "not comparable"]
METRIC_NAMES = {
    **{f"Bleu_{order}": f"BLEU-{order}" for order in range(1, 5)},
    "ROUGE_L": "ROUGE-L",
    DISTINCT: "Distinct %",
    NOVEL: "Novel %",
    WORDS_USED: "Words used",
    LENGTH: "Length",
    UNSUPPORTED: "Unsupported nouns %",
}
MISPRINT_MARK, BEST_MARK = "†", "★"
VALIDATION_COLUMN = "Val. CIDEr"
SMALLEST_SHOWN_P = 0.001
_KIND, _VERSION = "table", 2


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
class Verdict:
    outcome: Outcome
    reason: str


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
    out_of: int | None = None  # the clips of the whole split, of which `clips` were scored
    verdict: Verdict | None = None  # on a measured line that has published figures
    against: str = ""  # the experiment that a paired test subtracts

    @property
    def facts(self) -> tuple[str, ...]:
        clips, seeds = ("" if count is None else str(count) for count in (self.clips, self.seeds))
        if self.out_of not in (None, self.clips):
            clips += f" of {self.out_of}"
        label = f"{self.label} {BEST_MARK}" if self.best else self.label
        return (label, self.source, self.backbones, clips, seeds)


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
    remarks: tuple[str, ...] = ()  # those of `notes` that even a CSV must carry

    @property
    def fact_names(self) -> list[str]:
        """Of the columns that stand before the figures."""
        names = ["Model", "Source", "Backbones", "Clips", "Seeds"]
        return names + ["Verdict"] * self.has_verdicts + [VALIDATION_COLUMN] * self.has_validation

    def facts(self, line: Line) -> list[str]:
        validation = "" if line.validation is None else Cell(line.validation).headline
        verdict = line.verdict.outcome if line.verdict else ""
        return [*line.facts, *[verdict] * self.has_verdicts, *[validation] * self.has_validation]

    @property
    def has_verdicts(self) -> bool:
        return any(line.verdict for line in self.lines)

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
    write_versioned(path, _KIND, _VERSION, {"table": asdict(table)})


def read_table_json(path: Path) -> Table:
    from posvc.settings.parse import parse  # pydantic: only the report needs it

    return parse(Table, read_versioned(path, _KIND, _VERSION)["table"], str(path))
