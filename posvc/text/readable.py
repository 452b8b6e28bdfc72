"""From a model's words, which are split as the scorer splits them, to text for people."""

import re
from collections.abc import Iterable

_GAP = re.compile(r"(?<=\w) (?=(?:n't|'(?:s|re|ve|ll|d|m))(?!\S))|(?<=\d) (?=%)|(?<=[$#]) (?=\d)")


def readable(words: Iterable[str]) -> str:
    """`posvc.text.tagging.words` undoes it."""
    return _GAP.sub("", " ".join(words))


def as_sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}." if text else text
