"""What this machine has and lacks, each lack with its cure."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from posvc.backbones.weights import weights_problem
from posvc.checks.budget import estimate
from posvc.checks.cautions import few_clips_warning
from posvc.checks.preflight import frame_rate, low_rate_warning
from posvc.datasets.contents import read_contents, require_videos
from posvc.errors import PosvcError
from posvc.extraction.disk import Footage, check_space, kept, measure_videos
from posvc.extraction.imported import imported_problem
from posvc.flow.backends import BACKENDS, backend_problem
from posvc.machine.gpus import gpu_problem
from posvc.metrics.java import java_problem
from posvc.models.folder.finished import open_model
from posvc.settings.config import Config
from posvc.settings.corpus import TaggerSettings
from posvc.settings.load import Study, load_studies
from posvc.text.taggers import tagger_problem
from posvc.video.probe import video_problem


@dataclass(frozen=True)
class Finding:
    subject: str
    ok: bool
    text: str
    blocks: bool = False  # a run would stop at this


def examine(config: Config, with_datasets: bool) -> Iterator[tuple[str, Iterator[Finding]]]:
    studies = load_studies(config, open_model)
    yield "Machine", _machine(with_datasets, needs_gpu=with_datasets and config.use_gpu)
    yield "Flow backends", _flow_backends(config.use_gpu)
    taggers = [TaggerSettings("stanza"), TaggerSettings("spacy"), TaggerSettings("textblob")]
    backbones = config.backbones
    if with_datasets:
        taggers = [tagger for study in studies for tagger in study.taggers]
        backbones = {recipe.name: recipe.backbone for s in studies for recipe in s.recipes}
    yield "Weights", (_finding(name, weights_problem(each)) for name, each in backbones.items())
    yield "Taggers", (_finding(each.type, tagger_problem(each)) for each in dict.fromkeys(taggers))
    promised: list[float] = []  # the disk that each dataset so far will take
    for study in studies if with_datasets else ():
        yield f"Dataset {study.name}", _dataset(study, config.check_disk, promised)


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


def _dataset(study: Study, check_disk: bool, promised: list[float]) -> Iterator[Finding]:
    settings = study.settings
    try:
        contents = read_contents(study.name, settings, study.recipes, study.needed_splits)
        yield Finding(
            "captions", True, " ".join([f"{len(contents.clips):,} clips.", *contents.notes])
        )
        if warning := few_clips_warning(study, contents.clips):
            yield _finding("training clips", warning)
        for recipe in (recipe for recipe in study.recipes if recipe.backbone.path):
            clips, skips = [clip.id for clip in contents.clips], settings.bad_videos == "skip"
            yield _finding(recipe.name, imported_problem(recipe, clips, skips), needed=True)
        if settings.format == "demo":
            return
        footage = measure_videos(contents.videos, contents.seconds, settings.format)
        captions = [len(clip.captions) for clip in contents.clips if clip.split == "train"]
        reads_video = any(recipe.frames for recipe in study.recipes)
        if footage.seconds or not reads_video:
            yield Finding("time", True, str(estimate(study, footage, captions)))
        if not reads_video:
            return
        yield _disk(study, footage, check_disk, promised)
        require_videos(study.name, settings, contents, video_problem)
        missing = len(contents.missing)
        found = len(contents.videos) - missing
        yield Finding("videos", True, f"{found:,} found, {missing:,} missing")
        if any(recipe.flow for recipe in study.recipes):
            warning = low_rate_warning(contents.videos, settings.flow, frame_rate)
            yield _finding("frame rates", warning)
    except PosvcError as error:
        yield Finding("data", False, str(error), blocks=True)


def _disk(study: Study, footage: Footage, needed: bool, promised: list[float]) -> Finding:
    if not footage.seconds:
        return Finding("disk", False, "unknown, since no video or annotation gives a length.")
    needs = {each: footage.bytes_of(each) for each in kept(study.recipes, study.settings.keep)}
    folder = Path("results", study.name)
    stored = sum(file.stat().st_size for file in folder.glob("*/*/*.h5"))
    fits, text = check_space(folder, needs, stored, sum(promised))
    promised.append(max(0, sum(needs.values()) - stored))
    return Finding("disk", fits, text, blocks=needed and not fits)
