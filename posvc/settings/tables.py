"""What a table holds: its rows, the steps that it tests, and the figures that were published."""

from dataclasses import dataclass
from typing import Literal

from posvc.settings.base import Count, Settings

TableKind = Literal["scores", "tags", "study", "control"]
Metric = Literal["Bleu_1", "Bleu_2", "Bleu_3", "Bleu_4", "METEOR", "ROUGE_L", "CIDEr"]
Figures = tuple[float | None, ...]  # one a column, x 100; None where the paper gives none

STUDY_COLUMNS = ("Preferred", "No preference")


@dataclass(frozen=True)
class RowSettings(Settings):
    """`published` and `misprint` are keyed by the dataset on which the paper measured."""

    label: str
    against: str | None = None  # the row that this one is tested against
    published: dict[str, Figures] | None = None
    misprint: dict[str, Metric] | None = None


@dataclass(frozen=True)
class TableSettings(Settings):
    """`rows` is keyed by experiment; `competitors` by dataset, then by the method's name."""

    title: str
    kind: TableKind
    rows: dict[str, RowSettings]
    metrics: tuple[Metric, ...] | None = None  # scores
    competitors: dict[str, dict[str, Figures]] | None = None
    pairs: Count | None = None  # study: how many pairs of captions the sheet holds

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
    def published_columns(self) -> tuple[str, ...]:
        return STUDY_COLUMNS if self.kind == "study" else self.metrics or ()

    def _check_steps(self) -> None:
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
        for name, figures in (item for group in groups for item in group.items()):
            if len(figures) != len(columns):
                raise ValueError(
                    f"'{name}: {list(figures)}' needs one figure for each of {list(columns)}. "
                    "Write null where none was published."
                )
