"""The decode job: a shard of videos to a file of their frames."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import av

from posvc.datasets.clips import Video
from posvc.extraction.planned import check_unchanged
from posvc.extraction.tracks import DecodedTrack, OpenTrack, clip_ids
from posvc.files import digest
from posvc.progress import ProgressBar
from posvc.settings.video import FrameRequest
from posvc.store.frames import write_frames
from posvc.store.hdf5 import Header, Kind
from posvc.store.parts import NO_DONORS, Donors, resumable
from posvc.video.limits import BadVideo


def decode_shard(
    videos: Sequence[Video],
    request: FrameRequest,
    output: Path,
    key: str,
    threads: int,
    donors: Donors = NO_DONORS,
) -> None:
    """`key` sums up the settings and the code."""
    open_track = partial(DecodedTrack, request=request, threads=threads)
    producer = {"decoder": f"PyAV {av.__version__}"}
    store_tracks(videos, open_track, "frames", request, producer, output, key, donors)


def store_tracks(
    videos: Sequence[Video],
    open_track: OpenTrack,
    kind: Kind,
    settings: object,
    producer: Mapping[str, str],
    output: Path,
    key: str,
    donors: Donors,
) -> None:
    """Store each video's whole track, and record the videos that fail."""
    failures: dict[str, str] = {}
    backend = producer.get("flow_backend")
    keys = {
        v.id: digest(
            [key, backend, v.content, v.folder_fps, [(s.start, s.end) for s in v.segments]]
        )
        for v in videos
    }
    with resumable(keys, producer, [output], donors) as parts:
        waiting = [video for video in videos if video.id not in parts]
        done = len(videos) - len(waiting)
        for video in ProgressBar(waiting, kind, len(videos), initial=done, unit="video"):
            try:
                track = open_track(video)
                with parts.create(video.id) as part:
                    frames = track.read(range(track.length))
                    write_frames(part.create_group(kind), frames, track.seconds)
                    check_unchanged(video)
            except BadVideo as error:
                check_unchanged(video)
                failures.update(dict.fromkeys(clip_ids([video]), str(error)))
        finished = [video.id for video in videos if video.id in parts]
        parts.gather(finished, Header(kind, settings, producer, failures), output)
