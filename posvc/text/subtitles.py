"""Timed captions as SRT or WebVTT, in which no caption can act as markup."""

import html
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from posvc.errors import printable

# SRT has no escapes, and players read <i>, {\an8} and \N in it. Wide forms look nearly the same.
_SRT_INERT = {ord(mark): ord(mark) + 0xFEE0 for mark in "<>{}\\"}


class Cue(NamedTuple):
    start: float
    end: float
    text: str


def to_srt(cues: Iterable[Cue]) -> Iterator[str]:
    """The file in pieces, as the cues come."""
    for number, cue in enumerate(cues, 1):
        yield f"{number}\n{_timing(cue, ',')}\n{_one_line(cue.text).translate(_SRT_INERT)}\n\n"


def to_vtt(cues: Iterable[Cue]) -> Iterator[str]:
    yield "WEBVTT\n\n"
    for cue in cues:
        yield f"{_timing(cue, '.')}\n{html.escape(_one_line(cue.text), quote=False)}\n\n"


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _timing(cue: Cue, point: str) -> str:
    return f"{_clock(cue.start, point)} --> {_clock(cue.end, point)}"


def _clock(time: float, point: str) -> str:
    seconds, milliseconds = divmod(round(1000 * time), 1000)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours:02}:{minutes:02}:{seconds:02}{point}{milliseconds:03}"
