"""The job that makes one table, and the lines of the tables of scores and of tags."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from posvc.files import atomic, write_text
from posvc.inference.stored import read_tag_accuracy
from posvc.report.inputs import TableJob, table_files
from posvc.report.scoreboard import write_csv
from posvc.report.tables.control import control_table
from posvc.report.tables.layout import Cell, Table, write_table_json
from posvc.report.tables.markup import to_latex, to_markdown, to_rows
from posvc.report.tables.scores import score_table
from posvc.report.tables.sections import assemble, measured_line
from posvc.report.tables.study import study_table

TAG_COLUMNS = {"Accuracy": "accuracy", "Bleu_2": "Bleu_2", "Bleu_3": "Bleu_3", "Bleu_4": "Bleu_4"}
TAG_NOTE = (
    "Each tag is predicted from a reference's words so far, by the finished model. Accuracy and "
    "BLEU (x 100) compare the predicted tags with that reference's own."
)
OWN_WORDS_NOTE = (
    "On its own words, the model writes its greedy caption and predicts each tag from that. "
    "Accuracy compares those tags with each of the clip's references, position by position, and "
    "BLEU with all of them at once, which is easier than with one."
)


def make_table(job: TableJob) -> None:
    files = table_files(job.results, job.name, job.settings.kind)
    match job.settings.kind:
        case "scores":
            table = score_table(job)
        case "tags":
            table = tag_table(job, files["png"])
        case "study":
            table = study_table(job)
        case "control":
            table = control_table(job)
    write_text(files["md"], to_markdown(table))
    write_text(files["tex"], to_latex(table))
    write_csv(files["csv"], to_rows(table))
    write_table_json(files["json"], table)


def tag_table(job: TableJob, picture: Path) -> Table:
    lines, notes = [], {TAG_NOTE: None}
    for entry in job.entries:
        seeds = [read_tag_accuracy(run.file("tags")) for run in entry.runs]
        line = measured_line(job, entry, _tag_cells(seeds), seeds[0]["clips"])
        lines.append(line)
        if all("own_words" in seed for seed in seeds):  # A POS stage writes no words.
            cells = _tag_cells([seed["own_words"] for seed in seeds])
            lines.append(replace(line, label=f"{line.label}, on its own words", cells=cells))
            notes[OWN_WORDS_NOTE] = None
    table = assemble(job, list(TAG_COLUMNS), lines, list(notes))
    _draw(table, picture)
    return replace(table, figure=picture.name)


def _tag_cells(seeds: Sequence[Mapping[str, float]]) -> tuple[Cell, ...]:
    return tuple(Cell.over_seeds([100 * s[key] for s in seeds]) for key in TAG_COLUMNS.values())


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
