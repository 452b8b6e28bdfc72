"""An estimate of the time that a selection takes. docs/performance.md gives each rate's source."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil

from posvc.extraction.disk import Footage
from posvc.models.family import load_family
from posvc.settings.experiments import StageSettings
from posvc.settings.load import Study
from posvc.settings.video import FeatureRecipe

# Core-seconds, measured.
READ_SECOND = 0.032  # to decode a second of video; any other pass over it is taken to cost the same
FLOW_PIXEL = 5.3e-7
STILL = {
    "inception_resnet_v2.tf_in1k": 0.2,
    "resnet152.tv_in1k": 0.13,
    "resnet18.a1_in1k": 0.05,
    "facebook/dinov2-small": 0.16,
    "google/siglip-base-patch16-224": 0.44,
}
I3D_FRAME, C3D_WINDOW = 0.03, 0.5
HISTOGRAM_PIXEL = 4.5e-8
TOWER_FRAME = {"HuggingFaceTB/SmolVLM2-256M-Video-Instruct": (2.3, 512)}  # at this size
# Core-seconds, derived from multiply-adds.
STILL |= {"resnet50.a1_in1k": 0.07}
WINDOW_FRAME = {"r2plus1d_18": 0.53 / 16, "i3d_r50": 0.48 / 8}
# GPU-seconds. Only the first is measured.
GPU_FLOW_PIXEL = 1 / (684 * 340 * 256)
CORES_PER_GPU = 500  # for a backbone
# A step of each stage, in steps of cross-entropy. Assumed.
STAGE_COST = {"pos": 0.5, "xe": 1, "scst": 3}

_C3D_FRAMES, _HISTOGRAM_FIELDS = 16, 4  # at most, for one vector


@dataclass(frozen=True)
class GpuRates:
    """What `posvc doctor --gpu` measures, in place of the rates above and the families' own."""

    flow_pixel: float = GPU_FLOW_PIXEL
    cores: Mapping[str, float] = field(default_factory=dict)  # by backbone, as CORES_PER_GPU
    steps: Mapping[str, float] = field(default_factory=dict)  # by family, in seconds


@dataclass(frozen=True)
class Cost:
    """Seconds: of cores alone, or else of a GPU and of the cores that feed it."""

    cores_alone: float
    gpu: float
    cores_beside: float

    @classmethod
    def either(cls, cores: float, gpu: float) -> "Cost":
        return cls(cores, gpu, gpu)

    @classmethod
    def total(cls, costs: Sequence["Cost"]) -> "Cost":
        return cls(
            sum(cost.cores_alone for cost in costs),
            sum(cost.gpu for cost in costs),
            sum(cost.cores_beside for cost in costs),
        )


@dataclass(frozen=True)
class Budget:
    video: Cost
    training: Cost  # if no stage stops early
    runs: int
    uncounted: tuple[str, ...]  # the backbones and families whose speed is not known

    def __str__(self) -> str:
        both = Cost.total([self.video, self.training])
        text = (
            f"an estimate, from nothing. With an H100: {hours(self.video.gpu)} GPU-hours for the "
            f"videos, up to {hours(self.training.gpu)} for {self.runs} training runs, and "
            f"{hours(both.cores_beside)} core-hours. With no GPU: {hours(self.video.cores_alone)} "
            f"core-hours for the videos, and up to {hours(self.training.cores_alone)} for training."
        )
        return text + (f" Not counted: {', '.join(self.uncounted)}." if self.uncounted else "")


def estimate(
    study: Study, footage: Footage, captions: Sequence[int], rates: GpuRates | None = None
) -> Budget:
    """`captions` holds the number of captions of each training clip."""
    rates = rates or GpuRates()
    recipes = [recipe for recipe in study.recipes if recipe.frames]
    backbones = [(each.name, backbone_seconds(each, footage)) for each in recipes]
    stages = _distinct_stages(study)
    runs = [(stage.model.type, _training(code, stage, captions, rates)) for code, stage in stages]
    video = [
        Cost.either(cores, cores / rates.cores.get(name, CORES_PER_GPU))
        for name, cores in backbones
        if cores
    ]
    flows = {recipe.flow for recipe in recipes if recipe.flow}
    for pixels in (footage.pixels(flow.frames) for flow in flows):
        video.append(Cost.either(pixels * FLOW_PIXEL, pixels * rates.flow_pixel))
    passes = len({recipe.frames for recipe in recipes}) + len(flows) + len(recipes)
    reading = passes * footage.seconds * READ_SECOND
    return Budget(
        video=Cost.total([*video, Cost(reading, 0, reading)]),
        training=Cost.total([cost for _, cost in runs if cost]),
        runs=len(runs),
        uncounted=tuple(dict.fromkeys(name for name, cost in [*backbones, *runs] if cost is None)),
    )


def hours(seconds: float) -> str:
    """Two digits are more than an estimate deserves."""
    return f"{float(f'{seconds / 3600:.2g}'):,g}" if seconds >= 36 else "<0.01"


def backbone_seconds(recipe: FeatureRecipe, footage: Footage) -> float | None:
    assert recipe.frames
    backbone, model = recipe.backbone, str(recipe.backbone.model)
    frames, steps = footage.frames(recipe.frames), footage.clips * recipe.steps
    if backbone.type == "i3d":
        return frames * I3D_FRAME
    if backbone.type == "c3d":
        windows = recipe.steps if backbone.layer == "fc6" else -(-recipe.steps // _C3D_FRAMES)
        return footage.clips * windows * C3D_WINDOW
    if backbone.type == "flow_histograms":
        share = min(1, steps * _HISTOGRAM_FIELDS / frames)
        return share * footage.pixels(recipe.frames) * HISTOGRAM_PIXEL
    if model in WINDOW_FRAME and backbone.window and backbone.stride:
        return min(steps * backbone.window, frames / backbone.stride) * WINDOW_FRAME[model]
    if model in TOWER_FRAME:
        seconds, size = TOWER_FRAME[model]
        return steps * seconds * ((backbone.size or size) / size) ** 2
    return steps * STILL[model] if model in STILL else None


def _distinct_stages(study: Study) -> Iterator[tuple[str, StageSettings]]:
    """One for each run, with its family. Experiments that begin alike share their first stages."""
    runs: list[object] = []
    for name, each in study.trained.items():
        for seed in range(len(study.seeds(name)) * each.members):
            for done, stage in enumerate(each.stages, 1):
                run = (each.source, each.features, each.stages[:done], seed)
                if run not in runs:
                    runs.append(run)
                    yield each.family_code, stage


def _training(
    family_code: str, stage: StageSettings, captions: Sequence[int], rates: GpuRates
) -> Cost | None:
    if (cost_of := load_family(family_code).cost) is None:
        return None
    cost, training = cost_of(stage.model), stage.training
    drawn = [min(n, training.epoch_captions or n) * (training.epoch_share or 1) for n in captions]
    groups = sum(ceil(count / training.captions_per_video) for count in drawn)
    cores = sum(drawn) * cost.caption + groups * cost.clip
    gpu = sum(drawn) / training.batch_size * rates.steps.get(stage.model.type, cost.gpu_step)
    epochs = training.max_epochs * STAGE_COST[stage.name]
    return Cost.either(epochs * cores, epochs * gpu)
