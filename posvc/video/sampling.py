"""Which moments of a video its clips use. Times are seconds since the first frame."""

from bisect import bisect_left
from collections.abc import Sequence

from posvc.datasets.clips import Segment
from posvc.settings.video import FrameRequest


def track_times(segments: Sequence[Segment], seconds: float, request: FrameRequest) -> list[float]:
    """The rising times that one pass over a video must decode to serve all its clips."""
    if request.fps:
        return [index / request.fps for index in range(_frame_count(seconds, request.fps))]
    return sorted({time for segment in segments for time in _stills(segment, seconds, request)})


def clip_indices(
    segments: Sequence[Segment], seconds: float, request: FrameRequest
) -> dict[str, Sequence[int]]:
    """Where each clip's frames, at least one, stand in `track_times`.

    A clip may run past the end of its video, as annotations often do. One that begins there is
    left out.
    """
    inside = [segment for segment in segments if (segment.start or 0) < seconds]
    if request.fps:
        return {segment.clip: _span(segment, seconds, request.fps) for segment in inside}
    times = track_times(segments, seconds, request)
    return {
        segment.clip: [bisect_left(times, time) for time in _stills(segment, seconds, request)]
        for segment in inside
    }


def scaled_size(width: float, height: float, request: FrameRequest) -> tuple[int, int]:
    scale = request.short_side / min(width, height)
    scale = scale if request.fps else min(scale, 1)
    return max(1, round(width * scale)), max(1, round(height * scale))


def stretch(segment: Segment, seconds: float) -> tuple[float, float]:
    """The clip's start and end, held within its video."""
    end = seconds if segment.end is None else min(segment.end, seconds)
    return min(max(0, segment.start or 0), end), end


def _frame_count(seconds: float, fps: float) -> int:
    return max(1, round(seconds * fps))


def _span(segment: Segment, seconds: float, fps: float) -> range:
    start, end = stretch(segment, seconds)
    first = min(round(start * fps), _frame_count(seconds, fps) - 1)
    return range(first, max(first + 1, round(end * fps)))


def _stills(segment: Segment, seconds: float, request: FrameRequest) -> list[float]:
    """The middles of `count` equal parts of the clip."""
    start, end = stretch(segment, seconds)
    count = request.count or 1
    return [start + (part + 0.5) * (end - start) / count for part in range(count)]
