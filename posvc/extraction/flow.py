"""The flow job: a shard's grey frames, stored or streamed, to a file of 8-bit TV-L1 flow."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path

import numpy as np

from posvc.datasets.clips import Video
from posvc.extraction.choices import choose_once
from posvc.extraction.frames import store_tracks
from posvc.extraction.tracks import DecodedTrack, OpenTrack, Track, stored_tracks
from posvc.flow import tvl1
from posvc.flow.backends import GPU_BACKENDS, backend_problem, preferred_batch, resolve_backend
from posvc.machine.prefetch import prefetch
from posvc.settings.video import FlowSettings
from posvc.store.flow_codec import ZERO, encode_flow
from posvc.store.frames import Frame
from posvc.store.parts import NO_DONORS, Donors


def flow_shard(
    videos: Sequence[Video],
    settings: FlowSettings,
    frames: Path | None,
    output: Path,
    backend_choice: Path,
    key: str,
    threads: int,
    donors: Donors = NO_DONORS,
) -> None:
    """`frames` is the shard's file of grey frames, or None to decode the videos."""
    backend = choose_backend(settings, backend_choice, output.parent)
    with ExitStack() as stack:
        open_grey: OpenTrack = partial(DecodedTrack, request=settings.frames, threads=threads)
        if frames:
            open_grey, _ = stack.enter_context(stored_tracks(frames, "frames"))

        def open_flow(video: Video) -> Track:
            return FlowTrack(open_grey(video), backend, settings.median, threads)

        producer = {"flow_backend": backend}
        store_tracks(videos, open_flow, "flow", settings, producer, output, key, donors)


def choose_backend(settings: FlowSettings, choice: Path, shards: Path) -> str:
    resolve = partial(resolve_backend, settings.backend, settings.median)
    if settings.backend != "auto":
        return resolve()
    return choose_once(
        choice, shards, "flow backend", resolve, lambda b: backend_problem(b, settings.median)
    )


class FlowTrack:
    """Field i is the motion from frame i to frame i + 1. A lone frame has one field, of zeros."""

    def __init__(self, grey: Track, backend: str, median: bool, threads: int) -> None:
        self._grey = grey
        self._backend, self._median, self._threads = backend, median, threads
        self.seconds = grey.seconds
        self.length = max(1, grey.length - 1)

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        if self._grey.length == 1:
            (frame,) = self._grey.read([0])
            yield np.full((*frame.shape, 2), ZERO, np.uint8)
            return
        runs = _runs(indices)
        frames = self._grey.read([index for run in runs for index in chain(run, [run.stop])])
        for run in runs:
            yield from self._flow(islice(frames, len(run) + 1))

    def _flow(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        solve = partial(tvl1, backend=self._backend, median=self._median, threads=self._threads)
        if self._backend in GPU_BACKENDS:
            # One batch is decoded and another compressed while the GPU solves the one between.
            flows = prefetch(map(solve, prefetch(self._batches(frames), ahead=1)), ahead=1)
        else:
            flows = map(solve, self._batches(frames))
        for flow in flows:
            yield from map(encode_flow, flow)

    def _batches(self, frames: Iterator[Frame]) -> Iterator[np.ndarray]:
        """Each begins with the last frame of the one before."""
        last = next(frames)
        height, width = last.shape
        pairs = preferred_batch(self._backend, height, width, self._threads)
        while batch := list(islice(frames, pairs)):
            yield np.stack([last, *batch])
            last = batch[-1]


def flow_indices(frames: Sequence[int], fields: int) -> range:
    """The fields between a clip's consecutive frames; for a single frame, the nearest field."""
    first = min(frames[0], fields - 1)
    return range(first, max(first + 1, frames[-1]))


def _runs(indices: Sequence[int]) -> list[range]:
    """Rising indices as ranges of consecutive ones."""
    groups = groupby(enumerate(indices), lambda item: item[1] - item[0])
    runs = ([index for _, index in group] for _, group in groups)
    return [range(run[0], run[-1] + 1) for run in runs]
