"""The job that makes one table."""

from posvc.files import write_text
from posvc.report.inputs import TableJob, table_files
from posvc.report.spreadsheet import write_csv
from posvc.report.tables.control import control_table
from posvc.report.tables.layout import write_table
from posvc.report.tables.markup import to_latex, to_markdown, to_rows
from posvc.report.tables.scores import score_table
from posvc.report.tables.study import study_table
from posvc.report.tables.tags import tag_table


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
    write_table(files["json"], table)
