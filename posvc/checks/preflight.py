"""What a run checks before its first job, so that nothing fails hours later, and after its last."""

import gc
import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from posvc.checks.cautions import few_clips_warning, one_caption_warning
from posvc.datasets.clips import Video
from posvc.datasets.contents import require_videos
from posvc.errors import PosvcError
from posvc.metrics.java import java_problem
from posvc.plan.dataset import Dataset, Plan, Wildcards
from posvc.settings.experiments import Experiment, Predictions
from posvc.settings.video import FlowSettings

SHARD_RULES = ("decode", "compute_flow", "extract")
LOW_RATE = 0.5  # of the flow's rate: below it, most pairs of frames are the same frame twice
NAMED_VIDEOS = 3

_held_locks: list[FileLock] = []


def check_room() -> None:
    """On a full disk, Snakemake would print a traceback for each line that it fails to log."""
    with tempfile.TemporaryFile(dir=".", buffering=0) as file:
        file.write(bytes(4096))
        os.fsync(file.fileno())


def check_datasets(plan: Plan) -> None:
    """Read every dataset before giving up, so that one message names all that is missing."""
    problems = []
    gc.disable()  # Millions of captions are read, and none becomes garbage.
    for name, dataset in plan.datasets.items():
        try:
            _check_own_results(dataset)
            for note in dataset.contents.notes:
                print(f"{name}: {note}", file=sys.stderr)
            if dataset.contents.missing and any(recipe.frames for recipe in dataset.study.recipes):
                from posvc.video.probe import video_problem

                require_videos(name, dataset.settings, dataset.contents, video_problem)
        except PosvcError as error:
            problems.append(str(error))
    gc.freeze()
    gc.enable()
    if problems:
        raise PosvcError("\n\n".join(problems))


def lock_datasets(plan: Plan) -> None:
    """Unlike Snakemake's own lock, these die with their process, even after kill -9."""
    for name, dataset in plan.datasets.items():
        lock = FileLock(dataset.folder.parent / ".posvc" / "locks" / name)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise PosvcError(
                f"Another run is writing to {dataset.folder}. Wait for it, or stop it."
            ) from None
        _held_locks.append(lock)


def check_sources(plan: Plan, outputs: Sequence[Path]) -> None:
    """`outputs` are those of the jobs that will run. Snakemake deletes them first."""
    for dataset in plan.datasets.values():
        for experiment in dataset.study.experiments.values():
            if source := _source_among(experiment, outputs):
                raise PosvcError(
                    f"The experiment {experiment.name} reads {source}, which this run would write "
                    f"again. First run without {experiment.name}, or give it a copy elsewhere."
                )


def check_captions(plan: Plan, jobs: Iterable[Wildcards]) -> None:
    """`jobs` are those of the rule `caption` that a finished run needed, new or not."""
    results: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for job in jobs:
        model = job.experiment + (f" (seed {job.seed})" if plan(job).settings.seeds > 1 else "")
        results[job.dataset, model].append(plan.outputs("caption", job)["captions"])
    for (dataset, model), files in sorted(results.items()):
        _warn(one_caption_warning(dataset, model, files))


def check_jobs(plan: Plan, jobs: Sequence[tuple[str, Wildcards]], own_software: bool) -> None:
    """`jobs` are those that will run, by rule. Conda environments bring their own Java."""
    scores = any(rule in ("score", "constant_sentence") for rule, _ in jobs)
    if not own_software and scores and (lack := java_problem()):
        raise PosvcError(lack)
    promised = 0.0
    for name, dataset in plan.datasets.items():
        shards = [(rule, job) for rule, job in jobs if rule in SHARD_RULES and job.dataset == name]
        if shards and not dataset.is_demo:
            promised += _check_disk(dataset, shards, promised)
            _check_rates(dataset, shards)
        if any(rule == "train_xe" and job.dataset == name for rule, job in jobs):
            _warn(few_clips_warning(dataset.study, dataset.contents.clips))
    if not own_software:
        _check_model_folders(plan, [job for rule, job in jobs if rule == "publish"])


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
        own = [Path("results", dataset.name, kind, name) for kind in ("models", "captions")]
        if source := _source_among(experiment, own):
            raise PosvcError(
                f"The experiment {name} would replace {source}, which it reads. "
                "Give the experiment another name."
            )


def _warn(warning: str | None) -> None:
    if warning:
        print(f"posvc: warning: {warning}", file=sys.stderr)


def _check_model_folders(plan: Plan, jobs: Sequence[Wildcards]) -> None:
    """The weights and vocabulary of each folder that is about to be scored or started from."""
    sources = (plan(job).study.models[job.experiment].source for job in jobs)
    for run in dict.fromkeys(run for source in sources if source for run in source.runs):
        from posvc.models.folder.checks import check_run  # It imports torch.

        check_run(run)


def _check_disk(
    dataset: Dataset, shards: Sequence[tuple[str, Wildcards]], promised: float
) -> float:
    """The bytes that the dataset's jobs will add."""
    from posvc.extraction.disk import Stored, check_space, measure_videos

    contents, stored = dataset.contents, 0
    footage = measure_videos(contents.videos, contents.seconds, dataset.settings.format)
    present = len(contents.videos) - len(contents.missing) or len(contents.videos)
    share = present / len(contents.videos) / len(dataset.shards)
    needs: dict[Stored, float] = defaultdict(float)
    for rule, job in shards:
        made = dataset.variant(job.variant)
        needs[made] += share * footage.bytes_of(made)
        files = dataset.plan.outputs(rule, job).values()
        stored += sum(file.stat().st_size for file in files if file.exists())
    fits, text = check_space(dataset.folder, needs, stored, promised)
    if fits:
        print(text, file=sys.stderr)
    elif dataset.plan.config.check_disk:
        raise PosvcError(text)
    return max(0, sum(needs.values()) - stored)


def _check_rates(dataset: Dataset, shards: Sequence[tuple[str, Wildcards]]) -> None:
    flow, fingerprints = dataset.settings.flow, dataset.plan.fingerprints
    made = [(dataset.variant(job.variant), job.shard) for _, job in shards]
    names = sorted({shard for each, shard in made if flow in (each, getattr(each, "flow", None))})
    videos = (video for name in names for video in dataset.shards[name])
    _warn(low_rate_warning(videos, flow, lambda path: fingerprints.cached(frame_rate, path)))
