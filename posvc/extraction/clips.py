"""The one path from videos to a backbone's features, for the pipeline and for single files."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from posvc.backbones.base import Backbone
from posvc.backbones.runner import ClipFailure, ClipFeatures, ClipFrames, extract
from posvc.datasets.clips import Video
from posvc.extraction.flow import FlowTrack, flow_indices
from posvc.extraction.tracks import DecodedTrack, OpenTrack, Track, clip_ids
from posvc.settings.video import FeatureRecipe, FrameRequest
from posvc.store import hdf5
from posvc.store.frames import Frame, StoredFrames, write_frames
from posvc.video.limits import BadVideo
from posvc.video.sampling import clip_indices

Indices = Mapping[str, Sequence[int]]  # clip id -> its frames in its video's track


def streamed_tracks(recipe: FeatureRecipe, flow_backend: str | None, threads: int) -> OpenTrack:
    """Tracks that are decoded, and turned into flow if the recipe says so, as they are read."""

    def open_track(video: Video) -> Track:
        track = DecodedTrack(video, _request(recipe), threads)
        if recipe.flow and flow_backend:
            return FlowTrack(track, flow_backend, recipe.flow.median, threads)
        return track

    return open_track


@dataclass(frozen=True)
class ClipEncoder:
    """With a `spool` path, a video of several clips is read once, by way of that scratch file."""

    recipe: FeatureRecipe
    backbone: Backbone
    open_track: OpenTrack
    spool: Path | None = None

    def encode(
        self, videos: Iterable[Video], done: Container[str] = ()
    ) -> Iterator[ClipFeatures | ClipFailure]:
        clips = (clip for video in videos for clip in self._clips(video, done))
        return extract(self.backbone, clips, self.recipe.steps, self.recipe.grid)

    def _clips(self, video: Video, done: Container[str]) -> Iterator[ClipFrames | ClipFailure]:
        waiting = [clip for clip in clip_ids([video]) if clip not in done]
        if not waiting:
            return
        try:
            track = self.open_track(video)
            located = self._locate(video, track)
            indices = {clip: located[clip] for clip in waiting if clip in located}
            if self.spool and len(indices) > 1:
                yield from self._spooled(track, indices, self.spool)
            else:
                yield from _clip_frames(track, indices)
        except BadVideo as error:
            yield from (ClipFailure(clip, str(error)) for clip in waiting)
            return
        reason = (
            f"{video.path or video.id} ends at {track.seconds:.2f} s, before the clip starts. "
            "Correct the start, or get the whole video."
        )
        yield from (ClipFailure(clip, reason) for clip in waiting if clip not in located)

    def _locate(self, video: Video, track: Track) -> Indices:
        frames = clip_indices(video.segments, track.seconds, _request(self.recipe))
        if self.recipe.flow:
            return {clip: flow_indices(span, track.length) for clip, span in frames.items()}
        return frames

    def _spooled(self, track: Track, indices: Indices, spool: Path) -> Iterator[ClipFrames]:
        """Make just the frames that the backbone will ask for, in one pass for all the clips."""
        used = sorted(
            {
                span[position]
                for span in indices.values()
                for window in self.backbone.windows(len(span), self.recipe.steps)
                for position in window.frames
            }
        )
        with hdf5.create(spool) as file:
            write_frames(file, track.read(used), track.seconds)
        with hdf5.open_file(spool) as file:
            yield from _clip_frames(_SparseTrack(StoredFrames(file), used, track.length), indices)
        spool.unlink()


class _SparseTrack:
    """A track of which only the frames at `kept` were stored."""

    def __init__(self, stored: Track, kept: Sequence[int], length: int) -> None:
        self._stored = stored
        self._places = {index: place for place, index in enumerate(kept)}
        self.seconds, self.length = stored.seconds, length

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        return self._stored.read([self._places[index] for index in indices])


def _clip_frames(track: Track, indices: Indices) -> Iterator[ClipFrames]:
    def read(span: Sequence[int], positions: Sequence[int]) -> Iterator[Frame]:
        return track.read([span[position] for position in positions])

    return (ClipFrames(clip, len(span), partial(read, span)) for clip, span in indices.items())


def _request(recipe: FeatureRecipe) -> FrameRequest:
    request = recipe.flow.frames if recipe.flow else recipe.frames
    assert request, "a backbone that reads video has a frame request"
    return request
