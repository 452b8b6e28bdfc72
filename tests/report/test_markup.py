from posvc.report.scoreboard import write_csv
from posvc.report.tables.markup import _latex, markdown_text

COLOURED = "\x1b[2Ja\tb\x9b"


def test_no_control_character_reaches_a_table(tmp_path):
    assert markdown_text(COLOURED) == r"\\x1b\[2Ja b\\x9b"
    assert _latex(COLOURED) == r"\textbackslash{}x1b{[}2Ja b\textbackslash{}x9b"
    write_csv(tmp_path / "a.csv", [[COLOURED]])
    assert (tmp_path / "a.csv").read_text() == "\\x1b[2Ja b\\x9b\n"
