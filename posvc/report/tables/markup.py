"""A table as Markdown, as LaTeX and as rows for CSV."""

import re
from collections.abc import Iterable

from posvc.errors import printable
from posvc.report.scoreboard import Value
from posvc.report.tables.layout import Cell, Line, Table

MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]|~$#]")
MARKDOWN_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
LATEX_ESCAPES = str.maketrans(
    {
        **{special: f"\\{special}" for special in "&%$#_{}"},
        # After a row's \\, a bracket or a star would be read as its option.
        **{special: f"{{{special}}}" for special in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "†": r"\dag{}",
        "★": r"$\star$",
    }
)
CELL_PARTS = {"": "value", "_sd": "deviation", "_low": "low", "_high": "high", "_p": "p"}


def to_markdown(table: Table) -> str:
    header = [*table.fact_names, *table.column_names]
    rows = [map(markdown_text, header), [*[":--"] * 3, *["--:"] * (len(header) - 3)]]
    for section in table.sections:
        rows.append([f"**{markdown_text(section.heading)}**", *[""] * (len(header) - 1)])
        for line in section.lines:
            cells = [" ".join([cell.headline, *cell.details]) for cell in line.cells]
            rows.append([*map(markdown_text, table.facts(line)), *cells])
    parts = [
        f"# {markdown_text(table.title)}",
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        "\n".join(f"- {markdown_text(note)}" for note in table.notes),
    ]
    return "\n\n".join(parts) + "\n"


def to_latex(table: Table) -> str:
    header = [*table.fact_names, *table.column_names]
    body = [r"\toprule", _latex_row(map(_latex, header))]
    for section in table.sections:
        heading = rf"\multicolumn{{{len(header)}}}{{l}}{{\textbf{{{_latex(section.heading)}}}}}"
        body += [r"\midrule", _latex_row([heading])]
        body += [_latex_line(table, line) for line in section.lines]
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table*}",
        rf"\caption{{{_latex(table.title)}}}",
        r"\centering",
        r"\resizebox{\linewidth}{!}{%",
        rf"\begin{{tabular}}{{lll{'r' * (len(header) - 3)}}}",
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        r"\par\smallskip\footnotesize\raggedright",
        *map(_latex, table.notes),
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def to_rows(table: Table) -> list[list[Value]]:
    """One number a field. A column's spread, interval and p stand beside it, where it has any."""
    fields = [
        (column + suffix, index, part)
        for index, column in enumerate(table.columns)
        for suffix, part in CELL_PARTS.items()
        if not suffix or any(getattr(line.cells[index], part) is not None for line in table.lines)
    ]
    facts = ["label", "experiment", "source", "dataset", "backbones", "clips", "seeds"]
    rows: list[list[Value]] = [[*facts, *(name for name, _, _ in fields), "note"]]
    for line in table.lines:
        numbers = [getattr(line.cells[index], part) for _, index, part in fields]
        rounded = [None if number is None else round(number, 4) for number in numbers]
        rows.append([*(getattr(line, fact) for fact in facts), *rounded, _misprints(table, line)])
    if any(line.best for line in table.lines) or table.has_validation:
        # With spaces in their names, these can be no metric's columns.
        rows[0] += ["validation CIDEr", "best by validation"]
        for row, line in zip(rows[1:], table.lines, strict=True):
            row += [line.validation and round(line.validation, 4), "yes" if line.best else ""]
    if any(line.out_of for line in table.lines):
        for row, size in zip(rows, ["out_of", *(n.out_of for n in table.lines)], strict=True):
            row.append(size)
    if table.has_verdicts:
        rows[0] += ["verdict", "reason"]
        for row, line in zip(rows[1:], table.lines, strict=True):
            row += [line.verdict.outcome, line.verdict.reason] if line.verdict else ["", ""]
    if table.remarks:
        rows[0].append("table notes")
        for row in rows[1:]:
            row.append(" ".join(table.remarks))
    return rows


def _misprints(table: Table, line: Line) -> str:
    marked = [name for name, cell in zip(table.columns, line.cells, strict=True) if cell.misprint]
    return "; ".join(f"{name} looks like a misprint" for name in marked)


def markdown_text(text: str) -> str:
    return MARKDOWN_SPECIAL.sub(r"\\\g<0>", _one_line(text)).translate(MARKDOWN_ENTITIES)


def _latex(text: str) -> str:
    return _one_line(text).translate(LATEX_ESCAPES)


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _latex_row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _latex_line(table: Table, line: Line) -> str:
    return _latex_row([*map(_latex, table.facts(line)), *map(_latex_cell, line.cells)])


def _latex_cell(cell: Cell) -> str:
    if not cell.details:
        return _latex(cell.headline)
    stacked = [_latex(cell.headline), *(rf"\scriptsize {_latex(part)}" for part in cell.details)]
    return r"\begin{tabular}[t]{@{}r@{}}" + r"\\".join(stacked) + r"\end{tabular}"
