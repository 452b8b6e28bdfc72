"""An estimate of the time that a selection takes. docs/performance.md gives each rate's source."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from posvc.extraction.disk import Footage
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
CAPTION = {"gfn": (1 / 26, 512), "asgn": (1 / 18, 1024)}  # of training, at this hidden size
# GPU-seconds. Only the first is measured.
GPU_FLOW_PIXEL = 1 / (684 * 340 * 256)
GPU_STEP = 0.025
CORES_PER_GPU = 500  # for a backbone
# A step of each stage, in steps of cross-entropy. Assumed.
STAGE_COST = {"pos": 0.5, "xe": 1, "scst": 3}

_C3D_FRAMES = 16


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


def estimate(study: Study, footage: Footage, captions: Sequence[int]) -> Budget:
    """`captions` holds the number of captions of each training clip."""
    recipes = [recipe for recipe in study.recipes if recipe.frames]
    backbones = [(each.name, _backbone_seconds(each, footage)) for each in recipes]
    runs = [(stage.model.type, _training(stage, captions)) for stage in _distinct_stages(study)]
    video = [Cost.either(cores, cores / CORES_PER_GPU) for _, cores in backbones if cores]
    flows = {recipe.flow for recipe in recipes if recipe.flow}
    for pixels in (footage.pixels(flow.frames) for flow in flows):
        video.append(Cost.either(pixels * FLOW_PIXEL, pixels * GPU_FLOW_PIXEL))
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


def _backbone_seconds(recipe: FeatureRecipe, footage: Footage) -> float | None:
    backbone, rate = recipe.backbone, recipe.frames and recipe.frames.fps
    if backbone.type == "i3d" and rate:
        return footage.seconds * rate * I3D_FRAME
    if backbone.type == "c3d":
        windows = recipe.steps if backbone.layer == "fc6" else -(-recipe.steps // _C3D_FRAMES)
        return footage.clips * windows * C3D_WINDOW
    if backbone.model in STILL:
        return footage.clips * recipe.steps * STILL[backbone.model]
    return None


def _distinct_stages(study: Study) -> Iterator[StageSettings]:
    """One for each run. Experiments that begin alike share their first stages."""
    runs: list[object] = []
    for name, each in study.trained.items():
        for seed in range(len(study.seeds(name)) * each.members):
            for done, stage in enumerate(each.stages, 1):
                run = (each.source, each.features, each.stages[:done], seed)
                if run not in runs:
                    runs.append(run)
                    yield stage


def _training(stage: StageSettings, captions: Sequence[int]) -> Cost | None:
    if stage.model.type not in CAPTION:
        return None
    seconds, size = CAPTION[stage.model.type]
    training = stage.training
    epoch = sum(min(count, training.epoch_captions or count) for count in captions)
    seen = epoch * (training.epoch_share or 1) * training.max_epochs * STAGE_COST[stage.name]
    scale = (getattr(stage.model, "hidden_size", size) / size) ** 2
    return Cost.either(seen * seconds * scale, seen / training.batch_size * GPU_STEP)
