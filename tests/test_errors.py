import errno

import pytest

from posvc.errors import PosvcError, advice, printable


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[2Ja\x07", r"\x1b[2Ja\x07"),
        ("a\tb\r\nc", r"a\tb\r\nc"),
        ("\x9b31m\x7f", r"\x9b31m\x7f"),
        ("a\u202egpj.mp4\u2028", r"a\u202egpj.mp4\u2028"),
        ("caf\udce9.mp4", r"caf\udce9.mp4"),
        ("café\u00a0狗 می\u200cرود C:\\clips", "café\u00a0狗 می\u200cرود C:\\clips"),
    ],
)
def test_only_what_a_terminal_would_obey_is_spelled_out(text, shown):
    assert printable(text) == printable(shown) == shown


def test_a_message_keeps_its_lines_and_no_escape_code():
    assert advice(PosvcError("a\x1b[2J.mp4\nis bad")) == "a\\x1b[2J.mp4\nis bad"
    assert advice(OSError(errno.EACCES, "Denied", "a\x1b[2J")).startswith(r"a\x1b[2J: Denied")
