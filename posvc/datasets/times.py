"""Times in a user's table, as people and spreadsheets write them."""

import re

_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,3}):([0-5]?\d(?:[.,]\d+)?)")
_PLAIN = re.compile(r"(?:\d{1,9}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?0?\d)?")
_GROUPED = re.compile(r"([1-9]\d{0,2})([.,\s])(\d{3}(?:(?!\2)[.,]\d+)?)")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2},\d{3}")


def parse_seconds(text: str) -> float:
    """Read 75.5, 75,5, 1,200.5 or 1:15.5. A ValueError says what to write instead."""
    if _AMBIGUOUS.fullmatch(text):
        raise ValueError(
            f"the time '{text}' could mean {text.replace(',', '.')} or {text.replace(',', '')} "
            "seconds. Write one of these."
        )
    if _PLAIN.fullmatch(text):
        return _number(text)
    if match := _GROUPED.fullmatch(text):
        return _number(match[1] + match[3])
    if match := _CLOCK.fullmatch(text):
        hours, minutes, seconds = map(_number, match.groups("0"))
        return round(3600 * hours + 60 * minutes + seconds, 6)
    raise ValueError(f"'{text}' is not a time. Write seconds, such as 75.5, or 1:15.5.")


def _number(text: str) -> float:
    return round(float(text.replace(",", ".")), 6)
