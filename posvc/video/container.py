"""Opening a video file, and nothing but that file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from posvc.video.limits import MAX_SECONDS, BadVideo, check_duration, check_size
from posvc.video.truncation import is_truncated

# FFmpeg picks a demuxer by content, and those for playlists open whatever the content names.
# None of these does.
OPEN_OPTIONS = {
    "format_whitelist": "mov,avi,matroska,gif,mpegts,mpeg,flv,asf,ogg",
    "protocol_whitelist": "file",
}
CONTAINERS = "MP4, MOV, AVI, MKV, WebM, GIF, MPEG, FLV, WMV or Ogg"


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """The checked container and its video stream. FFmpeg's errors in the block become BadVideo."""
    try:
        _check_file(path)
        with _open_container(path) as container:
            stream = _video_stream(path, container)
            check_size(path, stream.width, stream.height, pixel_aspect(stream))
            if header_seconds(container, stream) > MAX_SECONDS:
                _check_true_duration(path)
            yield container, stream
    except MemoryError:
        raise  # the machine's fault, so the video must not be recorded as bad
    except (av.FFmpegError, OSError) as error:
        raise BadVideo(f"{path} cannot be read ({error.strerror}). Get a new copy.") from error


def pixel_aspect(stream: VideoStream) -> float:
    return float(stream.sample_aspect_ratio or 1)


def header_seconds(container: InputContainer, stream: VideoStream) -> float:
    """The duration that the header claims, or 0 if it claims none."""
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / av.time_base


def _check_file(path: Path) -> None:
    if not path.is_file():
        raise BadVideo(f"{path} is missing, or is not a file. Check the path.")
    if not path.stat().st_size:
        raise BadVideo(f"{path} is empty. Get a new copy.")
    if is_truncated(path):
        raise BadVideo(f"{path} is truncated: it ends before its container does. Get a new copy.")


def _open_container(path: Path) -> InputContainer:
    try:
        # An absolute path cannot be taken for a protocol, as `concat:a.mp4` would be.
        return av.open(
            str(path.absolute()), container_options=OPEN_OPTIONS, metadata_errors="replace"
        )
    except (av.ArgumentError, av.InvalidDataError, av.EOFError) as error:
        raise BadVideo(
            f"{path} is not a video: it is damaged, or is a playlist, sound or another kind of "
            f"file. Give a whole {CONTAINERS} file."
        ) from error


def _video_stream(path: Path, container: InputContainer) -> VideoStream:
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not streams:
        content = "only sound" if container.streams.audio else "no video"
        raise BadVideo(f"{path} holds {content}. Get a copy with its picture.")
    if streams[0].codec_context is None:
        raise BadVideo(f"{path} has a codec that PyAV cannot decode. Convert it to H.264.")
    return streams[0]


def _check_true_duration(path: Path) -> None:
    """A header may be wrong, so jump to the end and see, without reading all that is before."""
    with _open_container(path) as container:
        stream = _video_stream(path, container)
        start, unit = stream.start_time or 0, float(stream.time_base or 0)
        container.seek(start + int(header_seconds(container, stream) / unit), stream=stream)
        for packet in container.demux(stream):
            check_duration(path, ((packet.pts or packet.dts or 0) - start) * unit)
