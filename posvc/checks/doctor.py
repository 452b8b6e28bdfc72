"""What this machine has and lacks, each lack with its cure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from posvc.backbones.weights import weights_problem
from posvc.checks.budget import estimate
from posvc.checks.cautions import few_clips_warning
from posvc.checks.outlook import Outlook, disk_verdicts, look_at
from posvc.checks.preflight import frame_rate, low_rate_warning
from posvc.datasets.contents import Contents, require_videos
from posvc.errors import PosvcError
from posvc.extraction.disk import readable
from posvc.extraction.imported import imported_problem
from posvc.flow.backends import BACKENDS, backend_problem
from posvc.machine.gpus import gpu_problem
from posvc.metrics.java import java_problem
from posvc.plan.dataset import Dataset, load_datasets
from posvc.settings.config import Config
from posvc.settings.corpus import TaggerSettings
from posvc.settings.load import Study
from posvc.store.digests import CACHE, Digests
from posvc.text.taggers import tagger_problem
from posvc.video.probe import video_problem


@dataclass(frozen=True)
class Finding:
    subject: str
    ok: bool
    text: str
    blocks: bool = False  # a run would stop at this


def examine(config: Config, with_datasets: bool) -> Iterator[tuple[str, Iterator[Finding]]]:
    datasets = list(load_datasets(config, Path("results"), Digests(CACHE)).values())
    studies = [dataset.study for dataset in datasets]
    yield "Machine", _machine(with_datasets, needs_gpu=with_datasets and config.use_gpu)
    yield "Flow backends", _flow_backends(config.use_gpu)
    taggers = [TaggerSettings("stanza"), TaggerSettings("spacy"), TaggerSettings("textblob")]
    backbones = config.backbones
    if with_datasets:
        taggers = [tagger for study in studies for tagger in study.taggers]
        backbones = {recipe.name: recipe.backbone for s in studies for recipe in s.recipes}
    yield "Weights", (_finding(name, weights_problem(each)) for name, each in backbones.items())
    yield "Taggers", (_finding(each.type, tagger_problem(each)) for each in dict.fromkeys(taggers))
    if with_datasets:
        yield from _datasets(datasets, config.check_disk)


def _finding(subject: str, problem: str | None, needed: bool = False) -> Finding:
    return Finding(subject, not problem, problem or "ready", blocks=needed and bool(problem))


def _machine(needs_java: bool, needs_gpu: bool) -> Iterator[Finding]:
    import torch

    if problem := gpu_problem():
        yield _finding("GPU", problem, needs_gpu)
    elif torch.cuda.is_available():
        for index in range(torch.cuda.device_count()):
            card = torch.cuda.get_device_properties(index)
            yield Finding(f"GPU {index}", True, f"{card.name}, {card.total_memory / 2**30:.0f} GiB")
    else:
        needs = "an NVIDIA driver, and a CUDA_VISIBLE_DEVICES that does not hide it"
        yield Finding("GPU", False, f"none is visible, so jobs use the CPU. A GPU needs {needs}.")
    yield _finding("Java", java_problem(), needs_java)


def _flow_backends(use_gpu: bool) -> Iterator[Finding]:
    problems = {name: backend_problem(name, median=False) for name in BACKENDS}
    fault = gpu_problem()
    for name, problem in problems.items():
        yield _finding(name, "see GPU above." if fault and problem == fault else problem)
    if use_gpu and fault:
        yield Finding("auto", False, "is not chosen until the GPU works, or use_gpu is false.")
    else:
        chosen = next(name for name in BACKENDS if not problems[name]) if use_gpu else "cpu"
        yield Finding("auto", True, f"takes {chosen} here")


def _datasets(
    datasets: Sequence[Dataset], check_disk: bool
) -> Iterator[tuple[str, Iterator[Finding]]]:
    outlooks = list(map(look_at, datasets))
    verdicts = disk_verdicts(outlooks)
    for outlook in outlooks:
        name, disk = outlook.study.name, None
        if name in verdicts:
            fits, text = verdicts[name]
            disk = Finding("disk", fits, text, blocks=check_disk and not fits)
        yield f"Dataset {name}", _dataset(outlook, disk)


def _dataset(outlook: Outlook, disk: Finding | None) -> Iterator[Finding]:
    study, contents = outlook.study, outlook.contents
    if isinstance(contents, Contents):
        counted = " ".join([f"{len(contents.clips):,} clips.", *contents.notes])
        yield Finding("captions", True, counted)
        if warning := few_clips_warning(study, contents.clips):
            yield _finding("training clips", warning)
        for recipe in (recipe for recipe in study.recipes if recipe.backbone.path):
            clips, skips = [clip.id for clip in contents.clips], study.settings.bad_videos == "skip"
            yield _finding(recipe.name, imported_problem(recipe, clips, skips), needed=True)
    else:
        yield Finding("data", False, str(contents), blocks=True)
    if outlook.footage is None:
        return
    if outlook.lacks_release:
        yield Finding("download", True, _download(study.settings.format, outlook.download))
    if outlook.footage.seconds or not outlook.reads_video:
        yield Finding("time", True, str(estimate(study, outlook.footage, outlook.captions)))
    if outlook.reads_video:
        yield disk or Finding(
            "disk", False, "unknown, since no video or annotation gives a length."
        )
        if isinstance(contents, Contents):
            yield from _videos(study, contents)


def _download(kind: str, size: int) -> str:
    if size:
        text = f"downloads {readable(size)}, and needs twice that while it unpacks"
    else:
        text = "downloads only the captions. The videos come by request, and are not counted"
    return f"'posvc fetch {kind}' {text}."


def _videos(study: Study, contents: Contents) -> Iterator[Finding]:
    try:
        require_videos(study.name, study.settings, contents, video_problem)
    except PosvcError as error:
        yield Finding("data", False, str(error), blocks=True)
        return
    missing = len(contents.missing)
    yield Finding("videos", True, f"{len(contents.videos) - missing:,} found, {missing:,} missing")
    if any(recipe.flow for recipe in study.recipes):
        warning = low_rate_warning(contents.videos, study.settings.flow, frame_rate)
        yield _finding("frame rates", warning)
