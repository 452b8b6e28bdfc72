"""Whether a row reproduced its published figures. docs/papers.md states the rule."""

from collections.abc import Sequence
from math import sqrt

from posvc.report.tables.bootstrap import widened
from posvc.report.tables.layout import Cell, Line, Outcome, Verdict

VERDICT_NOTE = (
    "A row is reproduced if each published figure lies in its 95% interval, widened by the spread "
    "between its seeds. It is below if it falls short on any figure, and otherwise above."
)


def judge(
    measured: Line, published: Sequence[Cell], columns: Sequence[str], changes: Sequence[str]
) -> Verdict:
    """`changes` are the ways in which the row's set-up is not the paper's."""
    if changes:
        return Verdict("not comparable", "; ".join(changes))
    seeds = measured.seeds or 1
    found: dict[Outcome, list[str]] = {"below": [], "above": [], "reproduced": []}
    for name, ours, theirs in zip(columns, measured.cells, published, strict=True):
        if theirs.value is None or theirs.misprint:
            continue
        if ours.value is None or ours.low is None or ours.high is None:
            return Verdict("not comparable", "too few clips for an interval")
        # Our mean is of `seeds` runs, and the paper's figure is one more run.
        seed_error = (ours.deviation or 0) * sqrt(1 + 1 / seeds)
        low, high = widened(ours.value, ours.low, ours.high, seed_error)
        outcome: Outcome = (
            "below" if high < theirs.value else "above" if low > theirs.value else "reproduced"
        )
        side = "inside" if outcome == "reproduced" else "outside"
        found[outcome].append(
            f"the paper's {name} {theirs.value} is {side} [{low:.1f}, {high:.1f}]"
        )
    basis = f"over {seeds} seeds" if seeds > 1 else "on 1 seed, whose luck is not allowed for"
    for outcome, reasons in found.items():
        if reasons:
            return Verdict(outcome, "; ".join([*reasons, basis]))
    return Verdict("not comparable", "the paper gives no sound figure for these columns")
