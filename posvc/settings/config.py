"""The shape of config.yaml."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from posvc.files import expand_home
from posvc.settings.backbones import BackboneSettings
from posvc.settings.base import Interval, Natural, Positive, Settings
from posvc.settings.corpus import Role, SourceSettings, TaggerSettings, TextSettings
from posvc.settings.families import BUILT_IN, ModelSettings
from posvc.settings.learned import LearnedMetric, LearnedName, MetricModels
from posvc.settings.search import SearchSettings
from posvc.settings.tables import CustomMetric, TableSettings
from posvc.settings.training import Stages
from posvc.settings.video import FlowSettings, FrameSettings, Precision

Names = str | tuple[str, ...]  # a list, or names between commas
Members = Annotated[int, Interval(ge=1, le=100)]  # of an ensemble
JobsPerGpu = Annotated[int, Interval(ge=1, le=64)]
StepCount = Annotated[int, Interval(ge=1, le=10_000)]


@dataclass(frozen=True)
class Steps(Settings):
    sequence: StepCount  # vectors per clip, for a family that reads sequences
    map: StepCount  # frames averaged into a map


@dataclass(frozen=True)
class Streams(Settings):
    """The backbone in each of the papers' places."""

    content: str
    motion: str
    i3d: str
    c3d: str
    map_2d: str
    map_3d: str


@dataclass(frozen=True, kw_only=True)
class DatasetSettings(SourceSettings):
    """A dataset's own keys, laid over its preset's and the defaults."""

    preset: str
    fields: dict[Role, str | None]
    only_present: bool
    folder_fps: Positive
    bad_videos: Literal["stop", "skip"]
    keep: Literal["auto", "all", "flow", "features"]
    shards: Annotated[int, Interval(ge=1, le=999)]
    seeds: Annotated[int, Interval(ge=1, le=1000)]
    splits: tuple[Literal["val", "test"], ...]
    experiments: Names
    tables: Names
    custom_metrics: dict[str, str | None]
    learned_metrics: tuple[LearnedName, ...]
    metric_models: MetricModels
    gallery: Natural
    constant_sentence: bool
    streams: Streams
    steps: Steps
    grid: Annotated[int, Interval(ge=1, le=256)]
    precision: Precision
    frames: FrameSettings
    flow: FlowSettings
    text: TextSettings
    judge: TaggerSettings
    search: SearchSettings
    training: dict[str, Stages]  # by family
    models: dict[str, ModelSettings]  # by family; config has each under the family's own name
    written: dict[str, Any]  # the keys that the user set for it, in any layer

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.splits:
            raise ValueError("'splits' is empty. Name val, test or both.")
        for name in {metric.name for metric in self.metrics} & set(self.learned_metrics):
            raise ValueError(f"'{name}' is among learned_metrics. Rename your own metric.")

    @property
    def metrics(self) -> tuple[CustomMetric, ...]:
        """The user's own metrics, which are scored beside the standard ones."""
        named = self.custom_metrics.items()
        return tuple(CustomMetric.from_config(name, place) for name, place in named if place)

    @property
    def learned(self) -> tuple[LearnedMetric, ...]:
        return tuple(getattr(self.metric_models, n) for n in dict.fromkeys(self.learned_metrics))

    @property
    def added_metrics(self) -> list[str]:
        """The names of all that were asked for, beside those that are always scored."""
        return [*(own.name for own in self.metrics), *(each.name for each in self.learned)]

    @property
    def source(self) -> SourceSettings:
        return SourceSettings(self.format, self.videos, self.captions, self.clips)

    @property
    def table_split(self) -> Literal["val", "test"]:
        return "test" if "test" in self.splits else "val"


@dataclass(frozen=True)
class ExperimentDefinition(Settings):
    """`architecture`, `training` and `search` override the dataset's keys for this model."""

    like: str | None = None
    model: str | None = None  # a family
    streams: tuple[str, ...] | None = None
    scst: bool | None = None
    members: Members | None = None
    architecture: dict[str, Any] | None = None
    training: dict[str, Any] | None = None
    search: dict[str, Any] | None = None
    defaults: dict[str, Any] | None = None  # keys of a dataset, unless the user sets them there
    sweep: dict[str, Any] | None = None  # lists of values for the other keys
    # At most one of these three.
    start_from: Path | None = None  # a model folder, whose training goes on here
    model_folder: Path | None = None  # a model folder, which is scored as it is
    predictions: Path | dict[Literal["val", "test"], Path] | None = None  # captions, by split
    partial: bool | None = None  # predictions may cover only part of a split
    # What such a folder may make posvc do.
    trust_code: bool | None = None
    allow_download: bool | None = None


@dataclass(frozen=True)
class DefaultModel(Settings):
    experiment: str
    gigabytes: Positive


@dataclass(frozen=True)
class ConfigFile(Settings):
    dataset: Names
    experiments: Names | None
    tables: Names | None
    preset: str
    track_code: bool
    check_disk: bool
    use_gpu: bool
    jobs_per_gpu: JobsPerGpu | Literal["auto"]
    gpu_partition: str | None
    default_model: DefaultModel
    datasets: dict[str, dict[str, Any]]
    dataset_defaults: dict[str, Any]
    presets: dict[str, dict[str, Any]]
    backbones: dict[str, BackboneSettings]
    families: dict[str, Path]
    experiment_definitions: dict[str, ExperimentDefinition]
    table_definitions: dict[str, TableSettings]


@dataclass(frozen=True)
class Config(ConfigFile):
    written: dict[str, Any]  # the user's own keys, before they were laid over config.yaml

    @property
    def family_codes(self) -> dict[str, str]:
        """By name, each family's package or file."""
        return BUILT_IN | {name: str(expand_home(file)) for name, file in self.families.items()}
