"""What people and programs write into one cell: a time, spans, or a list of captions."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,3}):([0-5]?\d(?:[.,]\d+)?)")
_PLAIN = re.compile(r"(?:\d{1,9}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?0?\d)?")
_GROUPED = re.compile(r"([1-9]\d{0,2})([.,\s])(\d{3}(?:(?!\2)[.,]\d+)?)")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2},\d{3}")
_QUOTED = r"""(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")"""
_TEXTS = re.compile(rf"\[\s*\]|(?:\[|[({{](?=.*,))\s*(?:{_QUOTED}[\s,]*+)++[\])}}]")
_STRUCTURE = re.compile(rf"""\[\s*[\[{{]\s*["']|\{{\s*{_QUOTED}\s*:|\[\s*{_QUOTED}\s*,""")


def decoded(cell: str) -> Any:
    """A list or mapping as JSON, pandas or NumPy writes it. '[music] a dog' stays text."""
    are_texts = _TEXTS.fullmatch(cell)
    if not (are_texts or _STRUCTURE.match(cell)):
        return cell
    with suppress(ValueError, SyntaxError, TypeError, MemoryError):
        try:
            value = json.loads(cell)
        except ValueError:  # NumPy writes no commas, and Python would then join the texts.
            value = ast.literal_eval(
                f"[{','.join(re.findall(_QUOTED, cell))}]" if are_texts else cell
            )
        return json.loads(json.dumps(value, ensure_ascii=False).encode().decode())
    raise ValueError(f"{cell[:100]} begins like a list or a mapping, but is none. Mend it.")


def spans(value: Any) -> tuple[tuple[Any, Any], ...]:
    """The start and end of one span, or of each of a list."""
    with suppress(ValueError, TypeError, LookupError, SyntaxError, MemoryError):
        value = ast.literal_eval(value) if value and isinstance(value, str) else value
        listed = value if not value or isinstance(value[0], list | tuple) else [value]
        return tuple((start, end) for start, end in listed)
    raise ValueError(f"{str(value)[:100]} is no span. Write its start and end, as in [4.5, 62].")


def seconds(value: object) -> float:
    """Read 75.5, 75,5, 1,200.5 or 1:15.5. A ValueError says what to write instead."""
    if isinstance(value, int | float) and abs(value) < 1e9:
        return float(value)
    text = str(value)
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
    raise ValueError(f"'{text[:100]}' is not a time. Write seconds, such as 75.5, or 1:15.5.")


def _number(text: str) -> float:
    return round(float(text.replace(",", ".")), 6)
