"""How well ASGN's guider predicts tags: the paper's Figure 3, as a table and as a picture."""

from dataclasses import replace
from pathlib import Path

from posvc.files import atomic, read_versioned
from posvc.report.inputs import TableJob
from posvc.report.tables.layout import Cell, Table
from posvc.report.tables.sections import assemble, measured_line

COLUMNS = {"Accuracy": "accuracy", "Bleu_2": "Bleu_2", "Bleu_3": "Bleu_3", "Bleu_4": "Bleu_4"}
NOTE = (
    "Each tag is predicted from a reference's words so far, by the finished model. Accuracy and "
    "BLEU (x 100) compare the predicted tags with that reference's own."
)


def tag_table(job: TableJob, picture: Path) -> Table:
    lines = []
    for entry in job.entries:
        seeds = [read_versioned(run.file("tags"), "tag-accuracy", 1) for run in entry.runs]
        cells = [Cell.over_seeds([100 * seed[key] for seed in seeds]) for key in COLUMNS.values()]
        lines.append(measured_line(job, entry, cells, seeds[0]["clips"]))
    table = assemble(job, list(COLUMNS), lines, [NOTE])
    _draw(table, picture)
    return replace(table, figure=picture.name)


def _draw(table: Table, picture: Path) -> None:
    from matplotlib.figure import Figure  # slow to import, and only this kind of table draws

    figure = Figure(figsize=(6.4, 3.4), dpi=150, layout="constrained")
    axes = figure.add_subplot()
    width = 0.7 / len(table.lines)
    handles = []
    for index, line in enumerate(table.lines):
        places = [column - 0.35 + (index + 0.5) * width for column in range(len(line.cells))]
        heights = [cell.value or 0 for cell in line.cells]
        spread = [cell.deviation or 0 for cell in line.cells]
        bars = axes.bar(places, heights, width, yerr=spread if any(spread) else None)
        axes.bar_label(bars, fmt="%.1f", padding=2)
        handles.append(bars[0])
    axes.set_xticks(range(len(table.columns)), table.column_names)
    axes.set(ylim=(0, 108), ylabel="x 100")
    axes.set_title(table.sections[0].heading, fontsize=10, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    labels = [f"{line.label}: {line.backbones}" for line in table.lines]
    legend = figure.legend(handles, labels, loc="outside lower center", frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    with atomic(picture) as scratch:
        figure.savefig(scratch, format="png")
