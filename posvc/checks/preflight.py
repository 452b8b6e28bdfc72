"""What a run checks before its first job, so that nothing fails hours later."""

import gc
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from posvc.checks.cautions import few_clips_warning, overridden_warning
from posvc.checks.overlap import check_unseen
from posvc.checks.space import SHARD_RULES, check_disk
from posvc.datasets.clips import Video
from posvc.datasets.contents import require_videos
from posvc.errors import PosvcError, printable
from posvc.metrics.java import java_problem
from posvc.plan.dataset import Dataset
from posvc.plan.plan import Plan
from posvc.plan.results import Result
from posvc.report.caveats import caveats
from posvc.settings.config import Config
from posvc.settings.experiments import Experiment, Predictions
from posvc.settings.video import FlowSettings

LOW_RATE = 0.5  # of the flow's rate: below it, most pairs of frames are the same frame twice
NAMED_VIDEOS = 3

_held_locks: list[FileLock] = []


def check_datasets(datasets: Mapping[str, Dataset]) -> None:
    """Read every dataset before giving up, so that one message names all that is missing."""
    _check_room()
    problems = []
    gc.disable()  # Millions of captions are read, and none becomes garbage.
    for name, dataset in datasets.items():
        try:
            _check_own_results(dataset)
            unsure = caveats(dataset.study, dataset.contents, dataset.study.models)
            for note in [*dataset.contents.notes, *unsure]:
                print(f"{name}: {printable(note)}", file=sys.stderr)
            check_videos(dataset)
            check_unseen(dataset)
        except PosvcError as error:
            problems.append(str(error))
    gc.freeze()
    gc.set_threshold(100_000)  # Nor does most of the plan, or of Snakemake's graph.
    gc.enable()
    if problems:
        raise PosvcError("\n\n".join(problems))


def check_videos(dataset: Dataset) -> None:
    if dataset.contents.missing and any(recipe.frames for recipe in dataset.study.recipes):
        from posvc.video.probe import video_problem

        require_videos(dataset.name, dataset.settings, dataset.contents, video_problem)


def check_jobs(pending: Sequence[Result], plan: Plan, config: Config, own_software: bool) -> None:
    """`pending` are the results that will be made. Conda environments bring their own Java."""
    for dataset in plan.datasets.values():
        lock_dataset(dataset)
        _check_sources(dataset, [file for each in pending for file in plan.outputs(each).values()])
    scores = any(each.rule in ("score", "constant_sentence") for each in pending)
    if not own_software and scores and (lack := java_problem()):
        raise PosvcError(lack)
    promised = 0.0
    for name, dataset in plan.datasets.items():
        own = [each for each in pending if each.wildcards["dataset"] == name]
        if (shards := [each for each in own if each.rule in SHARD_RULES]) and not dataset.is_demo:
            promised += check_disk(dataset, shards, promised, config.check_disk)
            _check_rates(dataset, shards)
        for embedding in (each for each in own if each.rule == "embed_clips"):
            _check_frames(dataset, embedding.arguments["videos"])
        if any(each.rule == "train_xe" for each in own):
            _warn(few_clips_warning(dataset.study, dataset.contents.clips))
            _warn(overridden_warning(dataset.study))
        if not own_software:
            _check_model_folders(dataset, [each for each in own if each.rule == "publish"])


def lock_dataset(dataset: Dataset) -> None:
    """Unlike Snakemake's own lock, this dies with its process, even after kill -9."""
    lock = FileLock(dataset.folder.parent / ".posvc" / "locks" / dataset.name)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise PosvcError(
            f"Another run is writing to {dataset.folder}. Wait for it, or stop it."
        ) from None
    _held_locks.append(lock)


def low_rate_warning(
    videos: Iterable[Video], flow: FlowSettings, rate_of: Callable[[Path], float]
) -> str | None:
    rates = {video.path: video.folder_fps or rate_of(video.path) for video in videos if video.path}
    slow = [(path, rate) for path, rate in rates.items() if 0 < rate < LOW_RATE * flow.fps]
    if not slow:
        return None
    named = ", ".join(f"{path} has {rate:.3g} fps" for path, rate in slow[:NAMED_VIDEOS])
    return (
        f"{len(slow):,} of {len(rates):,} videos have far fewer frames a second than the "
        f"{flow.fps:g} of the flow ({named}). Most of their flow will be zero. Get copies at the "
        "full rate, lower flow.fps, or choose a motion stream that reads no flow."
    )


def frame_rate(path: Path) -> float:
    """0 for a bad video, which its own job reports."""
    from posvc.video.probe import probe

    with suppress(PosvcError):
        return probe(path).fps
    return 0


def _source_among(experiment: Experiment | Predictions, places: Sequence[Path]) -> Path | None:
    """A file or folder that the experiment reads, and that is one of `places` or lies in one."""
    for source in experiment.sources:
        if any(source.resolve().is_relative_to(place.resolve()) for place in places):
            return source
    return None


def _check_own_results(dataset: Dataset) -> None:
    for name, experiment in dataset.study.experiments.items():
        own = [dataset.folder / kind / name for kind in ("models", "captions")]
        if source := _source_among(experiment, own):
            raise PosvcError(
                f"The experiment {name} would replace {source}, which it reads. "
                "Give the experiment another name."
            )


def _warn(warning: str | None) -> None:
    if warning:
        print(f"posvc: warning: {printable(warning)}", file=sys.stderr)


def _check_frames(dataset: Dataset, videos: Sequence[Video]) -> None:
    """Models of imported features would otherwise train first, and fail to be scored."""
    missing = [video.id for video in videos if video.path is None]
    skipped = dataset.settings.bad_videos == "skip" and any(r.frames for r in dataset.study.recipes)
    if missing and not skipped:
        raise PosvcError(
            f"FrameScore needs videos, and {dataset.settings.videos} lacks {len(missing):,}, such "
            f"as '{missing[0]}'. Add them, or remove FrameScore from 'learned_metrics'."
        )


def _check_room() -> None:
    """On a full disk, Snakemake would print a traceback for each line that it fails to log."""
    with tempfile.TemporaryFile(dir=".", buffering=0) as file:
        file.write(bytes(4096))
        os.fsync(file.fileno())


def _check_sources(dataset: Dataset, outputs: Sequence[Path]) -> None:
    """Snakemake deletes a job's outputs first."""
    for experiment in dataset.study.experiments.values():
        if source := _source_among(experiment, outputs):
            raise PosvcError(
                f"The experiment {experiment.name} reads {source}, which this run would write "
                f"again. First run without {experiment.name}, or give it a copy elsewhere."
            )


def _check_model_folders(dataset: Dataset, published: Sequence[Result]) -> None:
    """The weights and vocabulary of each folder that is about to be scored or started from."""
    sources = (dataset.study.models[each.wildcards["experiment"]].source for each in published)
    for run in dict.fromkeys(run for source in sources if source for run in source.runs):
        from posvc.models.folder.checks import check_run  # It imports torch.

        check_run(run)


def _check_rates(dataset: Dataset, shards: Sequence[Result]) -> None:
    flow, jobs = dataset.settings.flow, [shard.arguments for shard in shards]
    moving = (job for job in jobs if flow in (job["made"], getattr(job["made"], "flow", None)))
    videos = (video for job in moving for video in job["videos"])
    _warn(low_rate_warning(videos, flow, lambda path: dataset.digests.cached(frame_rate, path)))
