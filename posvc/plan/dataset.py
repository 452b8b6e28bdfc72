"""The selected datasets, with the names of their shards, feature sets and training runs."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from posvc.datasets.clips import Clip, Video
from posvc.datasets.contents import Contents, read_contents
from posvc.files import digest
from posvc.models.folder.finished import open_model
from posvc.plan.fingerprints import Fingerprints, settings_digest, sources_of
from posvc.settings.corpus import TaggerSettings
from posvc.settings.experiments import Experiment, Predictions, StageSettings
from posvc.settings.load import Study, load_config, load_studies, workflow_folder
from posvc.settings.parse import pick
from posvc.settings.video import FeatureRecipe, FlowSettings, FrameRequest

Wildcards = Any  # Snakemake's: each is an attribute, and a string
Jobs = list[dict[str, Any]]  # the wildcards of other jobs, where they differ from the asking one's


class Plan:
    """`rules` is Snakemake's, which knows every path. A dataset is read when it is asked about."""

    def __init__(self, config: Mapping[str, Any], rules: Any, fingerprints: Fingerprints) -> None:
        self.config, self.rules, self.fingerprints = load_config(config), rules, fingerprints
        self.scripts = workflow_folder() / "workflow_scripts"
        studies = load_studies(self.config, open_model)
        self.datasets = {study.name: Dataset(self, study) for study in studies}

    def __call__(self, wildcards: Wildcards) -> "Dataset":
        return pick(self.datasets, wildcards.dataset, "dataset", "the selection (dataset=...)")

    @cached_property
    def downloads(self) -> dict[str, FeatureRecipe | TaggerSettings]:
        found: dict[str, Any] = {}
        for dataset in self.datasets.values():
            wanted: list[Any] = [*dataset.study.recipes, *dataset.study.taggers]
            found |= {job["download"]: each for each in wanted for job in dataset.download(each)}
        return found

    def outputs(self, rule: str, job: Wildcards = None, **other: object) -> dict[str, Path]:
        """Of the job of `rule` that has the wildcards of `job`, but for the `other` ones."""
        wildcards = {**dict(job.items() if job else ()), **other}
        patterns = getattr(self.rules, rule).output.items()
        return {name: Path(str(pattern).format_map(wildcards)) for name, pattern in patterns}


@dataclass(frozen=True)
class TrainingRun:
    """It is named by its settings, so experiments that share a stage train it once."""

    name: str
    stage: StageSettings
    start: "TrainingRun | None"
    experiment: Experiment  # one of those that share it


class Dataset:
    def __init__(self, plan: Plan, study: Study) -> None:
        self.plan, self.study, self.name, self.settings = plan, study, study.name, study.settings
        self.is_demo = study.settings.format == "demo"
        self._code: dict[str, str] = {}
        self.captions_digest, self.footage = cache(self._digest_captions), cache(self._footage)

    @cached_property
    def folder(self) -> Path:
        return self.plan.outputs("scoreboard", dataset=self.name)["scores"].parent

    @cached_property
    def contents(self) -> Contents:
        return read_contents(self.name, self.settings, self.study.recipes, self.study.needed_splits)

    def clips(self, *splits: str) -> list[Clip]:
        return [clip for clip in self.contents.clips if clip.split in splits]

    def scored_splits(self, name: str) -> list[str]:
        """Of one experiment. A dataset that trains nothing may lack a split, and so may a file."""
        experiment, held = self.study.experiments[name], self._splits_with_clips
        splits = experiment.files if isinstance(experiment, Predictions) else self.settings.splits
        return [split for split in dict.fromkeys(splits) if split in held]

    @cached_property
    def _splits_with_clips(self) -> set[str]:
        return {clip.split for clip in self.contents.clips}

    def _digest_captions(self, split: str) -> str:
        return digest([(c.id, c.video, c.start, c.end, c.captions) for c in self.clips(split)])

    @cached_property
    def shards(self) -> dict[str, list[Video]]:
        """A video's shard depends on its id alone, so adding one disturbs no other shard."""
        shards, count = defaultdict(list), self.settings.shards
        for video in self.contents.videos:
            shards[f"{zlib.crc32(video.id.encode()) % count:03}-of-{count:03}"].append(video)
        return dict(sorted(shards.items()))

    def _footage(self, shard: str, read: bool) -> tuple[list[Video], str]:
        """A shard's videos, with their contents if they are `read`, and one digest of them all."""
        videos = pick(self.shards, shard, "shard")
        videos = self.with_content(videos) if read else videos
        return videos, digest([(v.id, v.content, v.folder_fps, repr(v.segments)) for v in videos])

    def with_content(self, videos: Iterable[Video]) -> list[Video]:
        if self.is_demo:  # Its files may not exist yet, so their recipe counts.
            recipe = digest([self.settings.clips, self.code("render_demo")])
            folder = self.folder / "videos"
            return [replace(v, path=folder / f"{v.id}.mp4", content=recipe) for v in videos]
        content = self.plan.fingerprints.content
        return [replace(v, content=content(v.path)) if v.path else v for v in videos]

    def backbone_files(self, recipe: FeatureRecipe) -> list[str]:
        own = [*recipe.backbone.local_files, *filter(None, [recipe.backbone.path])]
        return list(map(self.plan.fingerprints.content, own))

    def tagger_identity(self, tagger: TaggerSettings) -> list[str | None]:
        """A local model counts by its content, wherever it lies."""
        path = tagger.local_path
        return [tagger.type, self.plan.fingerprints.content(path) if path else tagger.model]

    def download(self, needed: FeatureRecipe | TaggerSettings) -> Jobs:
        """The wildcards of the job that fetches weights or a tagger's model, if any is needed."""
        if isinstance(needed, TaggerSettings):
            name = f"{needed.type}-{settings_digest(self.tagger_identity(needed))}"
            return [] if needed.type == "textblob" else [{"download": name}]
        name = f"{needed.name}-{settings_digest([needed.backbone, self.backbone_files(needed)])}"
        return [{"download": name}] if needed.frames else []

    @cached_property
    def variants(self) -> dict[FeatureRecipe | FlowSettings | FrameRequest, str]:
        """The folder of each kind of frames, flow and features: readable, then a digest."""
        names: dict[FeatureRecipe | FlowSettings | FrameRequest, str] = {}
        for recipe in self.study.recipes:
            # Imported features are known by their name: correcting their file replaces them.
            files = self.backbone_files(recipe) if recipe.frames else None
            names[recipe] = f"{recipe.name}-{settings_digest([recipe, files])}"
            if frames := recipe.frames:
                amount = f"{frames.fps:g}fps" if frames.fps else f"{frames.count}stills"
                readable = f"{frames.colour}-{amount}-{frames.short_side}px"
                names[frames] = f"{readable}-{settings_digest(frames)}"
            if flow := recipe.flow:
                names[flow] = f"tvl1-{flow.fps:g}fps-{flow.short_side}px-{settings_digest(flow)}"
        return names

    def variant(self, name: str) -> Any:
        named = {folder: settings for settings, folder in self.variants.items()}
        return pick(named, name, "folder", f"the work selected for {self.name}")

    def features_of(self, experiment: Experiment) -> Jobs:
        return [{"variant": self.variants[recipe]} for recipe in experiment.features]

    def source_digest(self, experiment: Experiment) -> str | None:
        """The model folder that it starts from, or is, counts by its content."""
        return (
            self.plan.fingerprints.content(experiment.source.folder) if experiment.source else None
        )

    def last_run(self, experiment: Experiment) -> TrainingRun:
        run, features = None, [self.variants[recipe] for recipe in experiment.features]
        source = self.source_digest(experiment)
        for stage in experiment.stages:
            identity = [[stage.model, stage.training, features], run.name if run else source]
            name = f"{experiment.family}-{settings_digest(identity)}"
            run = TrainingRun(name, stage, run, experiment)
        assert run
        return run

    @cached_property
    def runs(self) -> dict[str, TrainingRun]:
        """By their folders under runs/, such as xe/gfn-0123abcd."""
        found = {}
        for experiment in self.study.trained.values():
            run: TrainingRun | None = self.last_run(experiment)
            while run:
                found[f"{run.stage.name}/{run.name}"], run = run, run.start
        return found

    def code(
        self, script: str, kind: str = "", also: Iterable[Path] = (), without: Iterable[str] = ()
    ) -> dict[str, str]:
        """The fingerprint of a script, with `also` the code of one `kind` of model or backbone.

        With `track_code` off, the one that the last such job recorded stands in for it.
        """
        name = f"{script} {kind}".strip()
        if name not in self._code:
            recorded = self.folder / ".stamps" / "code" / name
            if not self.plan.config.track_code and recorded.exists():
                self._code[name] = recorded.read_text()
            else:
                source = self.plan.scripts / f"{script}.py"
                self._code[name] = self.plan.fingerprints.code([source, *also], without)
        return {name: self._code[name]}

    def family_code(self, script: str, experiment: Experiment) -> dict[str, str]:
        own = experiment.family_file
        sources = [own] if own else sources_of(experiment.family_code)
        return self.code(script, experiment.family, sources)
