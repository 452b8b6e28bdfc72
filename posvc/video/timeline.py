"""When a video's frames are shown, found from its packets because headers cannot be trusted."""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from av.video.frame import VideoFrame

from posvc.video.container import header_seconds, open_video
from posvc.video.limits import BadVideo, check_duration
from posvc.video.truncation import ends_in_zeros

MAX_REORDER = 16  # the most frames that H.264 and HEVC may hold back
FALLBACK_RATE = 25


@dataclass(frozen=True)
class Timeline:
    origin: float  # the first timestamp, which becomes time 0
    seconds: float
    packets: int

    @property
    def mean_period(self) -> float:
        return self.seconds / self.packets


def read_timeline(path: Path) -> Timeline:
    """One pass over the packets, which decodes none."""
    first, last, end, packets = math.inf, -math.inf, -math.inf, 0
    with open_video(path) as (container, stream):
        unit = float(stream.time_base or 0)
        period = 1 / float(stream.guessed_rate or FALLBACK_RATE)
        # AVI stores only the order of decoding, and FFmpeg guesses `pts` from it.
        lacks_pts = container.format.name == "avi"
        for packet in container.demux(stream):
            stamp = packet.dts if lacks_pts or packet.pts is None else packet.pts
            if not packet.size or packet.is_discard or (stamp is None and not packets):
                continue
            time = end if stamp is None else stamp * unit
            duration = (packet.duration or 0) * unit or period
            if time < last - max(1, 2 * MAX_REORDER * duration):
                raise BadVideo(
                    f"{path} has timestamps that start again, as when files are joined end to "
                    "end. Encode it anew."
                )
            first, last, end = min(first, time), max(last, time), max(end, time + duration)
            packets += 1
            check_duration(path, end - first)
        if end - first < header_seconds(container, stream) - 2 * period and ends_in_zeros(path):
            raise BadVideo(f"{path} is truncated: its end is blank. Get a new copy.")
    if not packets:
        raise BadVideo(f"{path} has no frames. Get a new copy.")
    return Timeline(first, end - first, packets)


def repair_times(
    frames: Iterable[VideoFrame], period: float, depth: int
) -> Iterator[tuple[float, VideoFrame]]:
    """Keep the decoder's order, and deal the frames' timestamps out to them in rising order.

    An AVI with B-frames comes out in the right order but stamped 1, 3, 2, 5, 4. No stamp strays
    further than `depth` frames.
    """
    waiting: deque[VideoFrame] = deque()
    times: list[float] = []
    latest = -period
    for frame in frames:
        time = latest + period if frame.pts is None else frame.time
        latest = max(latest, time)
        heapq.heappush(times, time)
        waiting.append(frame)
        if len(waiting) > depth:
            yield heapq.heappop(times), waiting.popleft()
    yield from zip(sorted(times), waiting, strict=True)
