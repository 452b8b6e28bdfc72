"""The features job: a shard of clips to one file of sequences and one of maps."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from posvc.backbones.load import load_backbone, precision_problem, resolve_precision
from posvc.backbones.runner import ClipFailure, ClipFeatures
from posvc.datasets.clips import Video
from posvc.extraction.choices import choose_once
from posvc.extraction.clips import ClipEncoder, streamed_tracks
from posvc.extraction.flow import choose_backend
from posvc.extraction.imported import import_clips
from posvc.extraction.planned import check_unchanged
from posvc.extraction.tracks import clip_ids, stored_tracks
from posvc.files import digest
from posvc.progress import ProgressBar
from posvc.settings.video import FeatureRecipe
from posvc.store.features import add_clip
from posvc.store.hdf5 import Header, Kind
from posvc.store.parts import NO_DONORS, Donors, Keys, Parts, resumable


def feature_shard(
    videos: Sequence[Video],
    recipe: FeatureRecipe,
    source: Path | None,
    sequences: Path,
    maps: Path,
    backend_choice: Path,
    precision_choice: Path,
    key: str,
    threads: int,
    donors: Donors = NO_DONORS,
) -> None:
    """`source` is the shard's file of frames or flow, or None to stream from the videos."""
    clips = clip_ids(videos)
    if saved := recipe.backbone.path:
        keys: Keys = {clip: digest([key, clip]) for clip in clips}
        with resumable(keys, {}, [sequences, maps], donors) as parts:
            results = import_clips(saved, [clip for clip in clips if clip not in parts], recipe)
            _store(results, clips, parts, recipe, {"weights": "imported"}, sequences, maps)
        return

    precision = _choose_precision(recipe.precision, precision_choice)
    backbone = load_backbone(recipe.backbone, precision)
    with ExitStack() as stack:
        if source:
            kind: Kind = "flow" if recipe.flow else "frames"
            open_track, header = stack.enter_context(stored_tracks(source, kind))
            backend = header.producer.get("flow_backend")
        else:
            backend = (
                choose_backend(recipe.flow, backend_choice, maps.parent) if recipe.flow else None
            )
            open_track = streamed_tracks(recipe, backend, threads)
        producer = {
            "weights": backbone.weights_name,
            "precision": backbone.precision,
            "flow_backend": backend,
        }
        keys = _keys(videos, digest([key, producer]))
        parts = stack.enter_context(resumable(keys, producer, [sequences, maps], donors))
        spool = None if source else parts.folder / ".spool"
        results = ClipEncoder(recipe, backbone, open_track, spool).encode(videos, done=parts)
        results = results if source else _of_planned_videos(results, videos)
        _store(results, clips, parts, recipe, producer, sequences, maps)


def _keys(videos: Sequence[Video], key: str) -> Keys:
    return {
        segment.clip: digest([key, video.content, video.folder_fps, segment.start, segment.end])
        for video in videos
        for segment in video.segments
    }


def _of_planned_videos(
    results: Iterable[ClipFeatures | ClipFailure], videos: Sequence[Video]
) -> Iterator[ClipFeatures | ClipFailure]:
    by_clip = {segment.clip: video for video in videos for segment in video.segments}
    for result in results:
        check_unchanged(by_clip[result.id])
        yield result


def _choose_precision(precision: str, choice: Path) -> str:
    if precision != "auto":
        return precision
    return choose_once(
        choice, choice.parent, "precision", partial(resolve_precision, precision), precision_problem
    )


def _store(
    results: Iterable[ClipFeatures | ClipFailure],
    clips: Sequence[str],
    parts: Parts,
    recipe: FeatureRecipe,
    producer: Mapping[str, object],
    sequences: Path,
    maps: Path,
) -> None:
    failures = {}
    done = sum(clip in parts for clip in clips)
    for result in ProgressBar(results, recipe.name, len(clips), initial=done, unit="clip"):
        if isinstance(result, ClipFailure):
            failures[result.id] = result.reason
            continue
        with parts.create(result.id) as part:
            add_clip(part, "sequences", result.sequence)
            add_clip(part, "maps", result.map)
    finished = [clip for clip in clips if clip not in failures]
    parts.gather(finished, Header("sequences", recipe, producer, failures), sequences)
    parts.gather(finished, Header("maps", recipe, producer, failures), maps)
