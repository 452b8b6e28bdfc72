"""What a table holds: its metrics, rows and tests, and the figures that were published."""

import os
import re
from collections.abc import Container, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from posvc.settings.base import Count, Settings

TableKind = Literal["scores", "tags", "study", "control"]
Figures = tuple[float | None, ...]  # one a column, x 100; None where the paper gives none

METRICS = ("Bleu_1", "Bleu_2", "Bleu_3", "Bleu_4", "METEOR", "ROUGE_L", "CIDEr")
MAIN_METRICS = ("Bleu_4", "METEOR", "ROUGE_L", "CIDEr")
DISTINCT, NOVEL, UNSUPPORTED = "Distinct_captions", "Novel_captions", "Unsupported_nouns"
WORDS_USED, LENGTH = "Words_used", "Mean_length"
WORDING_METRICS = (DISTINCT, NOVEL, WORDS_USED, LENGTH, UNSUPPORTED)
STUDY_COLUMNS = ("Preferred", "No preference")

# A metric's name heads a column of scores.csv, predictions.csv and each table's CSV, beside these.
_OTHER_COLUMNS = re.compile(
    r"experiment|seeds?|split|label|source|dataset|backbones|clips?|out_of|caption|note|verdict"
    r"|reason|.*_(sd|low|high|p)"
)


def scale_of(metric: str) -> int:
    """What a stored value is multiplied by wherever it is shown. Counts of words stay counts."""
    return 1 if metric in (WORDS_USED, LENGTH) else 100


@dataclass(frozen=True)
class CustomMetric(Settings):
    """A function in the user's Python file, under the name that its column gets."""

    name: str
    file: Path
    function: str

    @classmethod
    def from_config(cls, name: str, place: str) -> "CustomMetric":
        file, _, function = place.rpartition(":")
        if not (file.endswith(".py") and function.isidentifier()):
            raise ValueError(f"name the metric {name} as file.py:function, not as '{place}'.")
        if name in METRICS + WORDING_METRICS or _OTHER_COLUMNS.fullmatch(name):
            raise ValueError(f"'{name}' could be taken for another column. Rename the metric.")
        if not re.fullmatch(r"\w[\w.+@-]*", name):
            raise ValueError(f"rename the metric '{name}' with letters, digits and _ . + @ - only.")
        return cls(name, Path(os.path.expanduser(file)), function)  # noqa: PTH111 (it never raises)


@dataclass(frozen=True)
class RowSettings(Settings):
    """`published` and `misprint` are keyed by the dataset on which the paper measured."""

    label: str
    against: str | None = None  # the row that this one is tested against
    published: dict[str, Figures] | None = None
    misprint: dict[str, str] | None = None


@dataclass(frozen=True)
class TableSettings(Settings):
    """`rows` is keyed by experiment; `competitors` by dataset, then by the method's name."""

    title: str
    kind: TableKind
    rows: dict[str, RowSettings]
    metrics: tuple[str, ...] | None = None  # scores: any that the dataset scores
    competitors: dict[str, dict[str, Figures]] | None = None
    pairs: Count | None = None  # study: how many pairs of captions the sheet holds
    against_best: bool | None = None  # scores: test rows without `against` against the best one
    published_on: str | None = None  # quote this dataset's figures, whichever the table is made on

    def __post_init__(self) -> None:
        if not self.rows:
            raise ValueError("a table needs at least one row. Add one under 'rows'.")
        if (self.kind == "scores") != bool(self.metrics):
            raise ValueError("a table of kind 'scores' needs 'metrics', and no other takes it.")
        if (self.kind == "study") != bool(self.pairs):
            raise ValueError("a table of kind 'study' needs 'pairs', and no other takes it.")
        if self.kind == "study" and len(self.rows) != 2:
            raise ValueError(f"a study compares two rows, not {len(self.rows)}.")
        self._check_steps()
        self._check_figures()

    @property
    def columns(self) -> tuple[str, ...]:
        return STUDY_COLUMNS if self.kind == "study" else self.metrics or ()

    @property
    def published_columns(self) -> tuple[str, ...]:
        """Custom metrics take no published figure, so one can be added to a paper's table."""
        return tuple(column for column in self.columns if column in METRICS + STUDY_COLUMNS)

    def _check_steps(self) -> None:
        if self.against_best and self.kind != "scores":
            raise ValueError("only tables of scores take 'against_best'. Remove it.")
        for name, row in self.rows.items():
            if row.against is None:
                continue
            if self.kind != "scores":
                raise ValueError(f"only tables of scores take 'against'. Remove it from '{name}'.")
            others = [other for other in self.rows if other != name]
            if row.against not in others:
                raise ValueError(
                    f"'{name}' is tested against '{row.against}', which is not another row of "
                    f"this table. Choose from: {', '.join(others) or 'none'}."
                )

    def _check_figures(self) -> None:
        groups = [row.published or {} for row in self.rows.values()]
        groups += (self.competitors or {}).values()
        columns = self.published_columns
        for row in self.rows.values():
            for metric in set((row.misprint or {}).values()) - set(METRICS):
                raise ValueError(f"misprint names '{metric}'. Choose from: {', '.join(METRICS)}.")
        for name, figures in (item for group in groups for item in group.items()):
            if len(figures) != len(columns):
                raise ValueError(
                    f"'{name}: {list(figures)}' needs one figure for each of {list(columns)}. "
                    "Write null where none was published."
                )


def comparison_table(
    experiments: Iterable[str], added_metrics: Iterable[str], defined: Container[str]
) -> dict[str, TableSettings]:
    """The table that a selection of experiments gets, under a name that no `defined` one has."""
    name = "comparison"
    while name in defined:
        name += "+"
    rows = {experiment: RowSettings(experiment) for experiment in experiments}
    metrics = (*MAIN_METRICS, *added_metrics, *WORDING_METRICS)
    title = "The selected experiments"
    return {name: TableSettings(title, "scores", rows, metrics, against_best=True)}
