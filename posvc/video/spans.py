"""A stretch of a video, as a user names it."""

import math

from posvc.errors import PosvcError

Span = tuple[float, float]  # start and end, in seconds since the first frame


def check_span(start: float | None, end: float | None) -> None:
    if start is not None and not 0 <= start < math.inf:
        raise PosvcError(f"A span cannot start at {start:g} s. Give a start of 0 or more.")
    if end is not None and not end > (start or 0):
        raise PosvcError(
            f"A span that starts at {start or 0:g} s cannot end at {end:g} s. Give a later end."
        )
