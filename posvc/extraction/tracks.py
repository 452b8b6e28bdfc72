"""A track is one video's frames or flow, the same whether it is stored or made on demand."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from posvc.datasets.clips import Video
from posvc.settings.video import FrameRequest
from posvc.store import hdf5
from posvc.store.frames import Frame, StoredFrames
from posvc.video.decode import open_reader
from posvc.video.limits import BadVideo
from posvc.video.sampling import track_times


class Track(Protocol):
    seconds: float  # of the video
    length: int

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        """The frames at rising `indices`, lazily. Raises BadVideo if the video fails."""


OpenTrack = Callable[[Video], Track]


class DecodedTrack:
    def __init__(self, video: Video, request: FrameRequest, threads: int) -> None:
        if video.path is None:
            raise BadVideo(f"The file of video {video.id} is missing. Add it to the videos folder.")
        self._reader = open_reader(video.path, request, threads, video.folder_fps)
        self.seconds = self._reader.seconds
        self._times = track_times(video.segments, self.seconds, request)
        self.length = len(self._times)

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        return self._reader.at(self._times[index] for index in indices)


@contextmanager
def stored_tracks(path: Path, kind: hdf5.Kind) -> Iterator[tuple[OpenTrack, hdf5.Header]]:
    """Open a shard. A video that failed when it was written fails again, for the same reason."""
    with hdf5.open_file(path) as file:
        header = hdf5.read_header(file, kind)

        def open_track(video: Video) -> Track:
            if hdf5.to_key(video.id) not in file:
                raise BadVideo(header.failures[video.segments[0].clip])
            return StoredFrames(file[hdf5.to_key(video.id)])

        yield open_track, header


def clip_ids(videos: Iterable[Video]) -> list[str]:
    return [segment.clip for video in videos for segment in video.segments]
