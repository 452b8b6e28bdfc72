"""Opening a video file, and nothing but that file, and reading the packets of its picture."""

import errno
import io
import re
import stat
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import av
from av.container import InputContainer
from av.packet import Packet
from av.stream import Disposition
from av.video.stream import VideoStream

from posvc.video.limits import MAX_SECONDS, BadVideo, blame, check_duration, check_size
from posvc.video.pixels import Crop
from posvc.video.truncation import is_truncated

# FFmpeg picks a demuxer by content, and those for playlists open whatever the content names.
# None of these does.
OPEN_OPTIONS = {
    "format_whitelist": "mov,avi,matroska,gif,mpegts,mpeg,flv,asf,ogg,mxf,h264,hevc",
    "protocol_whitelist": "file",
}
CONTAINERS = "MP4, MOV, AVI, MKV, WebM, GIF, MPEG, FLV, WMV, Ogg, MXF, H.264 or animated WebP"
# MPEG and FLV do not list their tracks, and FFmpeg looks for them in the first seconds only.
LONG_SEARCH = {"analyzeduration": str(600 * av.time_base), "probesize": str(100 * 2**20)}
COMPARED_PACKETS = 500
THUMBNAIL_SHARE = 0.1  # of the packets of the busiest track
RESYNC_BYTES = 60_000  # FFmpeg looks at least this far for the next MPEG-TS packet or Ogg page
DESCRIBED_CROP = re.compile(r"^ +Frame cropping: (\d+)/(\d+)/(\d+)/(\d+)$", re.I | re.M)


@dataclass(frozen=True)
class VideoFile:
    """An open container, and the track that is its video."""

    path: Path
    container: InputContainer
    stream: VideoStream

    @property
    def pixel_aspect(self) -> float:
        return float(self.stream.sample_aspect_ratio or 1)

    @property
    def tick(self) -> float:
        """The unit of timestamps, in seconds."""
        return float(self.stream.time_base or 0)

    @property
    def header_seconds(self) -> float:
        """The duration that the header claims, or 0 if it claims none."""
        if self.stream.duration and self.stream.time_base:
            return float(self.stream.duration * self.stream.time_base)
        return (self.container.duration or 0) / av.time_base

    @property
    def clock_start(self) -> float:
        """The timestamp at which a player's clock shows 0. Sound may be primed before that."""
        return max(0, self.container.start_time or 0) / av.time_base

    @property
    def is_bare(self) -> bool:
        """A stream with no container, and so with no timestamps."""
        return self.is_format("h264", "hevc")

    @cached_property
    def crop(self) -> Crop:
        """MP4's clean aperture, or Matroska's crop. PyAV gives it only in FFmpeg's description."""
        level = av.logging.get_level()
        av.logging.set_level(av.logging.INFO)
        try:
            description = self.container.dumps_format()  # type: ignore[attr-defined]
        finally:
            av.logging.set_level(level)
        ours = re.search(rf"^ +Stream #0:{self.stream.index}\b.*(\n    .*)*", description, re.M)
        found = ours and DESCRIBED_CROP.search(ours[0])
        crop = Crop(*map(int, found.groups())) if found else Crop()
        return crop if min(crop.size(self.stream.width, self.stream.height)) > 0 else Crop()

    def is_format(self, *names: str) -> bool:
        return self.container.format.name.partition(",")[0] in names

    def packets(self) -> Iterator[Packet]:
        return _demux(self.container, [self.stream])


@contextmanager
def open_video(path: Path) -> Iterator[VideoFile]:
    """The checked file. Any error in the block becomes BadVideo, unless the machine caused it."""
    with blame(path):
        check_file(path)
        with _open_file(path) as file:
            check_size(path, file.stream.width, file.stream.height, file.pixel_aspect)
            if any(file.crop):
                size = file.crop.size(file.stream.width, file.stream.height)
                check_size(path, *size, file.pixel_aspect)
            if file.header_seconds > MAX_SECONDS:
                _check_true_duration(path)
            yield file


def check_file(path: Path) -> None:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise BadVideo(f"{path} is not a file. Check the path.")
    if not status.st_size:
        raise BadVideo(f"{path} is empty. Get a new copy.")
    if is_truncated(path):
        raise BadVideo(f"{path} is truncated: it ends before its container does. Get a new copy.")


@contextmanager
def _open_file(path: Path) -> Iterator[VideoFile]:
    for search in ({}, LONG_SEARCH):
        with _open_container(path, search) as container:
            tracks = [s for s in _picture_tracks(container) if s.codec_context and s.width]
            if tracks:
                track = tracks[0] if len(tracks) == 1 else _main_track(path, search, tracks)
                yield VideoFile(path, container, track)
                return
            if search:
                raise _no_picture(path, container)


@contextmanager
def _open_container(path: Path, search: dict[str, str]) -> Iterator[InputContainer]:
    with _Source(str(path.absolute())) as source:
        try:
            container = av.open(
                source, "r", container_options=OPEN_OPTIONS | search, metadata_errors="replace"
            )
        except (av.ArgumentError, av.InvalidDataError, av.EOFError) as error:
            raise BadVideo(
                f"{path} is not a video: it is damaged, or is a playlist, sound or another kind of "
                f"file. Give a whole {CONTAINERS} file."
            ) from error
        with container:
            yield container


class _Source(io.FileIO):
    """Left to read by itself, FFmpeg may take an error of the disk for damage, or for the end.

    PyAV raises what is raised here, and prints all but the last if FFmpeg tries again.
    """

    _failed = False

    def read(self, size: int | None = -1) -> bytes:
        try:
            return b"" if self._failed else super().read(size)
        except OSError:
            self._failed = True
            raise

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return super().seek(offset, whence)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            return -errno.EINVAL  # A damaged index points anywhere, and FFmpeg copes.


def _picture_tracks(container: InputContainer) -> list[VideoStream]:
    return [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]


def _no_picture(path: Path, container: InputContainer) -> BadVideo:
    tracks = _picture_tracks(container)
    if not tracks:
        content = "only sound" if container.streams.audio else "no video"
        return BadVideo(f"{path} holds {content}. Get a copy with its picture.")
    if tracks[0].codec_context is None:
        return BadVideo(f"{path} has a codec that PyAV cannot decode. Convert it to H.264.")
    return BadVideo(f"{path} has no frame that decodes. Get a new copy.")


def _main_track(path: Path, search: dict[str, str], tracks: list[VideoStream]) -> VideoStream:
    """The first track that is more than a cover or a few thumbnails, marked as such or not."""
    with _open_container(path, search) as container:
        indices = {track.index for track in tracks}
        packets = _demux(container, [s for s in container.streams.video if s.index in indices])
        counts = Counter(packet.stream_index for packet in islice(packets, COMPARED_PACKETS))
    enough = max(2, THUMBNAIL_SHARE * max(counts.values(), default=0))
    return next((track for track in tracks if counts[track.index] >= enough), tracks[0])


def _demux(container: InputContainer, streams: list[VideoStream]) -> Iterator[Packet]:
    """The packets that the file holds, without the dummies that PyAV adds at its end.

    Making the dummies can fail if a track began in mid-file (PyAV issue 692).
    """
    lost_sync = av.InvalidDataError if container.format.name == "ogg" else av.BlockingIOError
    for _attempt in range((container.size or 0) // RESYNC_BYTES + 1):
        try:
            for packet in container.demux(streams):
                if not packet.buffer_ptr:
                    break
                yield packet
        except lost_sync:  # as in a long stretch of padding
            continue
        return


def _check_true_duration(path: Path) -> None:
    """A header may be wrong, so jump to the end and see, without reading all that is before."""
    with _open_file(path) as file:
        start = file.stream.start_time or 0
        file.container.seek(start + int(file.header_seconds / file.tick), stream=file.stream)
        for packet in file.packets():
            check_duration(path, ((packet.pts or packet.dts or 0) - start) * file.tick)
