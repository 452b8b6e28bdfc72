"""When a video's frames are shown, found from its packets because headers cannot be trusted."""

import heapq
import math
from array import array
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.packet import Packet
from av.video.frame import PictureType, VideoFrame
from numpy.typing import NDArray

from posvc.video.container import VideoFile, open_video
from posvc.video.limits import MAX_DAMAGED, BadVideo, check_duration, check_size, is_machine_fault
from posvc.video.truncation import ends_in_zeros

TimedFrame = tuple[float, VideoFrame]

MAX_REORDER = 16  # the most frames that H.264 and HEVC may hold back
FALLBACK_RATE = 25
PAUSE = 2.5  # a frame that stays for more than this many usual periods
ROUNDING = 1.5  # a duration within this many usual periods is that period, rounded
RESTART_SECONDS = 1  # timestamps that fall by less are only sloppy


@dataclass(frozen=True)
class Timeline:
    origin: float  # the timestamp of the first picture, which becomes time 0
    seconds: float
    period: float  # the mean time between frames, pauses apart
    packets: int
    delay: float  # what a player's clock shows at the first picture


def read_timeline(path: Path) -> Timeline:
    """One pass over the packets. Only a file that may not begin with a picture is decoded."""
    with open_video(path) as file:
        times, end, begins_whole = _scan(file, None)
        period = _period(times, end)
        if end - times[0] < file.header_seconds - 2 * period and ends_in_zeros(path):
            raise BadVideo(f"{path} is truncated: its end is blank. Get a new copy.")
        origin, clock_start = float(times[0]), file.clock_start
    if not begins_whole:
        with open_video(path) as file:
            origin, _ = next(timed_frames(file, period, len(times)))
    delay = max(0, origin - clock_start)
    return Timeline(origin, max(end - origin, period), period, len(times), delay)


def first_frame(file: VideoFile) -> VideoFrame:
    return next(_decode(file, math.inf))


def mean_rate(file: VideoFile, packets: int) -> float:
    """Frames a second over the first `packets` packets."""
    times, end, _ = _scan(file, packets)
    return len(times) / (end - float(times[0]))


def timed_frames(file: VideoFile, period: float, packets: int) -> Iterator[TimedFrame]:
    """Keep the decoder's order, and deal the frames' timestamps out to them in rising order.

    An AVI with B-frames comes out in the right order but stamped 1, 3, 2, 5, 4. No stamp strays
    further than the decoder may hold a frame back.
    """
    depth = MAX_REORDER if file.stream.codec_context.has_b_frames else 0
    waiting: deque[VideoFrame] = deque()
    times: list[float] = []
    latest: float | None = None
    for frame in _decode(file, MAX_DAMAGED * packets):
        time = (latest or 0) + period if frame.pts is None else frame.pts * file.tick
        latest = time if latest is None else max(latest, time)
        heapq.heappush(times, time)
        waiting.append(frame)
        if len(waiting) > depth:
            yield heapq.heappop(times), waiting.popleft()
    yield from zip(sorted(times), waiting, strict=True)


def _stamped_packets(file: VideoFile) -> Iterator[Packet]:
    """AVI stores no `pts`: a frame is shown when the packet is due that drives it from the decoder.

    FFmpeg works that out, except for H.264 and HEVC, and where a frame lasts for several ticks.
    """
    packets, codec = file.packets(), file.stream.codec_context
    step = max(1, round(_nominal_period(file) / file.tick))
    if file.is_bare:
        yield from _stamp_in_turn(packets, step)
        return
    if not (file.is_format("avi") and (codec.name in ("h264", "hevc") or step > 1)):
        yield from packets
        return
    held = deque(islice(packets, codec.reorder_depth))
    stamp = held[-1].dts if held else None
    for packet in packets:
        held.append(packet)
        stamp = packet.dts
        held[0].pts, held[0].duration = stamp, step
        yield held.popleft()
    for packet in held:
        stamp = None if stamp is None else stamp + step
        packet.pts, packet.duration = stamp, step
        yield packet


def _stamp_in_turn(packets: Iterator[Packet], step: int) -> Iterator[Packet]:
    """`timed_frames` deals these stamps out again, in the order of showing."""
    stamp = 0
    for packet in packets:
        packet.pts = packet.dts = stamp
        stamp += packet.duration or step
        yield packet


def _nominal_period(file: VideoFile) -> float:
    return 1 / float(file.stream.guessed_rate or FALLBACK_RATE)


def _packet_times(file: VideoFile) -> Iterator[tuple[float, Packet]]:
    """MPEG-PS stamps only some packets. The others are timed by their turn in decoding."""
    tick, nominal = file.tick, _nominal_period(file)
    turn: float | None = None
    delay = 0.0  # from decoding to showing
    for packet in _stamped_packets(file):
        pts, dts = packet.pts, packet.dts
        if turn is None and pts is not None and dts is not None:
            delay = (pts - dts) * tick
        if dts is not None:
            turn = dts * tick + delay
        elif pts is not None:
            turn = pts * tick
        elif turn is not None:
            turn += nominal
        else:
            continue
        yield turn if pts is None else pts * tick, packet


def _scan(file: VideoFile, limit: int | None) -> tuple[NDArray[np.float64], float, bool]:
    """The frames' sorted times, when the last one ends, and whether a keyframe is the first."""
    tick, nominal = file.tick, _nominal_period(file)
    stamps, decode_stamps = array("d"), array("d")
    first, last, hold, opening = math.inf, -math.inf, nominal, None
    for time, packet in islice(_packet_times(file), limit):
        if opening is None:
            opening = time if packet.is_keyframe else math.inf
        if packet.is_discard:
            continue
        stamps.append(time)
        if packet.dts is not None:
            decode_stamps.append(packet.dts * tick)
        if time >= last:
            last, hold = time, max(packet.duration or 0, 0) * tick or nominal
        first = min(first, time)
        check_duration(file.path, last - first)
    if opening is None or not stamps:
        raise BadVideo(f"{file.path} has no frames. Get a new copy.")
    if file.is_format("mpeg", "mpegts", "flv"):  # these store `dts`, which is never reordered
        _check_rising(file.path, decode_stamps, 0)
    else:
        _check_rising(file.path, stamps, MAX_REORDER)
    times = np.sort(stamps)
    if stamps[-1] != last:
        hold = _confirmed_hold(file, times, hold)
    check_duration(file.path, last + hold - first)
    return times, last + hold, opening <= first


def _check_rising(path: Path, stamps: Sequence[float], depth: int) -> None:
    """Reordering moves a frame by `depth` places at most, however long a pause among them lasts."""
    latest = sorted(stamps[: depth + 1])
    for stamp in stamps[depth + 1 :]:
        if stamp < latest[0] - RESTART_SECONDS:
            raise BadVideo(
                f"{path} has timestamps that start again, as when files are joined end to end. "
                "Encode it anew."
            )
        heapq.heappushpop(latest, stamp)


def _confirmed_hold(file: VideoFile, times: NDArray[np.float64], hold: float) -> float:
    """MP4 gives durations in the order of decoding, so a pause can be written on another frame."""
    usual = float(np.median(np.diff(times)))
    if not 0 < ROUNDING * usual < hold:
        return hold
    return min(hold, max(usual, file.header_seconds - float(times[-1] - times[0])))


def _period(times: NDArray[np.float64], end: float) -> float:
    gaps = np.diff(times, append=end)
    return float(gaps[gaps <= PAUSE * np.median(gaps[gaps > 0])].mean())


def _decode(file: VideoFile, allowed_damage: float) -> Iterator[VideoFrame]:
    """The frames from the first whole picture on, in the order in which they are shown."""
    keyframe: int | None = None  # the first one's timestamp
    started, damaged = False, 0
    # An empty packet means "as before", and None drains the decoder.
    filled = ((time, packet) for time, packet in _packet_times(file) if packet.size)
    for time, packet in chain(filled, [(0.0, None)]):
        if keyframe is None and packet is not None and packet.is_keyframe:
            keyframe = packet.pts = round(time / file.tick)
        try:
            frames = file.stream.decode(packet)
        except av.FFmpegError as error:
            if is_machine_fault(error):
                raise
            # After a cut, what comes before the first keyframe is expected to fail.
            frames, damaged = [], damaged + (started or keyframe is not None)
        if damaged > allowed_damage:
            raise BadVideo(f"{file.path} is damaged: too much fails to decode. Get a new copy.")
        for frame in frames:
            check_size(file.path, frame.width, frame.height, file.pixel_aspect)
            started = started or _is_whole(frame, keyframe)
            if started:
                yield frame
    if not started:
        raise BadVideo(f"{file.path} has no frame that decodes. Get a new copy.")


def _is_whole(frame: VideoFrame, keyframe: int | None) -> bool:
    """Some decoders paint the changes onto grey when a cut has taken the picture before them."""
    if frame.key_frame or frame.pict_type == PictureType.I:
        return True
    return keyframe is not None and (frame.pts is None or frame.pts >= keyframe)
