"""Cutting a long video into spans that one sentence can describe.

A shot begins at a frame that differs from the one before it far more than its neighbours do from
theirs. That is the rule of PySceneDetect's adaptive detector, with its thresholds. The package
itself would install a second OpenCV over ours.
"""

import math
from array import array
from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from posvc.settings.video import FrameRequest
from posvc.video.footage import Footage
from posvc.video.spans import Span

LOOKS_PER_SECOND = 100  # often enough to see every frame
THUMBNAILS = FrameRequest("rgb", 72, fps=LOOKS_PER_SECOND)
LEAST_CHANGE = 15  # the mean over a frame's hue, saturation and value, in 8-bit levels
LEAST_RATIO = 3  # to the mean change of its neighbours
NEIGHBOURS = 2  # on each side
LONGEST_FRAME = 1.05  # seconds; a picture that stays longer stands still, as on a recorded screen
SHORTEST_SHOT = 1.0  # seconds; a flash is no shot, and a subtitle takes time to read


def cut_into_spans(footage: Footage, whole: Span, longest: float) -> list[Span]:
    """The shots of `whole`. One of more than `longest` seconds is split into equal parts."""
    start, end = whole
    edges = [start]
    for first, last in pairwise([start, *find_cuts(footage, whole), end]):
        parts = max(1, math.ceil(round((last - first) / longest, 6)))
        edges += np.linspace(first, last, parts + 1)[1:].tolist()
    return list(pairwise(edges))


def find_cuts(footage: Footage, span: Span) -> list[float]:
    """When each shot but the first begins."""
    times, changes = array("d"), array("d")
    for time, change in _changes(footage, span):
        times.append(time)
        changes.append(change)
    cuts = [span[0]]
    for index, (time, change) in enumerate(zip(times, changes, strict=True)):
        nearby = range(max(0, index - NEIGHBOURS), min(index + NEIGHBOURS + 1, len(times)))
        moving = (n for n in nearby if abs(times[n] - time) < LONGEST_FRAME * abs(n - index))
        usual = sum(changes[n] for n in moving) / (2 * NEIGHBOURS)
        has_room = round(min(time - cuts[-1], span[1] - time), 6) >= SHORTEST_SHOT
        if has_room and change >= max(LEAST_CHANGE, LEAST_RATIO * usual):
            cuts.append(time)
    return cuts[1:]


def _changes(footage: Footage, span: Span) -> Iterator[tuple[float, float]]:
    """For each frame but the first, when it appears and how much it differs from the last."""
    looks = range(*(math.ceil(time * LOOKS_PER_SECOND) for time in span))
    frames = footage.reader(THUMBNAILS).at(look / LOOKS_PER_SECOND for look in looks)
    shown, before = None, None
    for look, frame in zip(looks, frames, strict=True):
        if frame is shown:  # A reader repeats one array for as long as its frame is on show.
            continue
        colours = cv2.cvtColor(frame, cv2.COLOR_RGB2HSV)
        if before is not None:
            yield look / LOOKS_PER_SECOND, cv2.norm(colours, before, cv2.NORM_L1) / colours.size
        shown, before = frame, colours
