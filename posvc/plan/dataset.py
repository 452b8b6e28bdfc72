"""The identities of a dataset's shards, tags and training runs, and of the views that they read."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from posvc.datasets.clips import DRAWN, Clip, Video
from posvc.datasets.contents import Contents, read_contents
from posvc.files import digest
from posvc.models.folder.finished import open_model
from posvc.models.folder.layout import HISTORY, RECIPE, VOCABULARY, WEIGHTS
from posvc.models.folder.manifest import files_of_model
from posvc.plan.fingerprints import fingerprint, outline
from posvc.plan.results import Result, portable, settings_digest
from posvc.plan.versions import Versions, script
from posvc.settings.config import Config
from posvc.settings.corpus import TaggerSettings
from posvc.settings.experiments import Experiment, StageSettings
from posvc.settings.learned import LearnedMetric
from posvc.settings.load import Study, load_studies
from posvc.settings.video import FeatureRecipe, FlowSettings, FrameRequest
from posvc.store.digests import Digests
from posvc.store.keep import most_kept
from posvc.store.record import RECORD

Made = FrameRequest | FlowSettings | FeatureRecipe


class Dataset:
    """Each method that gives a Result gives the same one for the same question."""

    def __init__(self, study: Study, root: Path, digests: Digests, versions: Versions) -> None:
        self.study, self.name, self.settings = study, study.name, study.settings
        self.folder, self.digests, self.versions = root / study.name, digests, versions
        self.is_demo = study.settings.format == "demo"
        self.choose_keep = lambda: most_kept(self.folder, self.settings.keep)  # see checks/space.py
        self.results: dict[tuple[str, ...], Result] = {}
        for name in "footage shard index corpus tags vocabulary demo variant code".split():  # noqa: SIM905
            setattr(self, name, cache(getattr(self, name)))

    @cached_property
    def contents(self) -> Contents:
        return read_contents(self.name, self.settings, self.study.recipes, self.study.needed_splits)

    @cached_property
    def keep(self) -> str:
        return self.choose_keep()

    def clips(self, *splits: str) -> list[Clip]:
        return [clip for clip in self.contents.clips if clip.split in splits]

    @cached_property
    def slots(self) -> dict[str, list[Video]]:
        """A video's shard depends on its id alone, so adding one disturbs no other shard."""
        slots, count = defaultdict(list), self.settings.shards
        for video in self.contents.videos:
            slots[f"{zlib.crc32(video.id.encode()) % count:03}-of-{count:03}"].append(video)
        return dict(sorted(slots.items()))

    def with_content(self, videos: Iterable[Video]) -> list[Video]:
        if self.is_demo:  # Its files may not exist yet, so their recipe counts.
            content, folder = DRAWN + self.demo()[0].identity, self.folder / "videos"
            return [replace(v, path=folder / f"{v.id}.mp4", content=content) for v in videos]
        return [replace(v, content=self.digests.content(v.path)) if v.path else v for v in videos]

    def footage(self, slot: str, read: bool) -> tuple[list[Video], str]:
        videos = self.with_content(self.slots[slot]) if read else self.slots[slot]
        return videos, footage_digest(videos)

    def variant(self, made: Made) -> str:
        """The folder of a kind of frames, flow or features: readable, then a digest."""
        if isinstance(made, FlowSettings):
            return f"tvl1-{made.fps:g}fps-{made.short_side}px-{settings_digest(made, 8)}"
        if isinstance(made, FrameRequest):
            amount = f"{made.fps:g}fps" if made.fps else f"{made.count}stills"
            return f"{made.colour}-{amount}-{made.short_side}px-{settings_digest(made, 8)}"
        files = self.backbone_files(made) if made.frames else None
        if weights := made.backbone.weights_path:  # They may move, but model folders name them.
            made = replace(made, backbone=replace(made.backbone, weights=weights.name))
        return f"{made.name}-{settings_digest([made, files], 8)}"

    def backbone_files(self, recipe: FeatureRecipe) -> list[str]:
        own = [*recipe.backbone.local_files, *filter(None, [recipe.backbone.path])]
        return list(map(self.digests.content, own))

    def tagger(self, tagger: TaggerSettings) -> list[str | None]:
        """A local model counts by its content, wherever it lies."""
        path = tagger.local_path
        return [tagger.type, self.digests.content(path) if path else tagger.model]

    def checkpoint(self, metric: LearnedMetric) -> LearnedMetric:
        """With a local model's content in place of its path."""
        path = metric.local_path
        return replace(metric, model=self.digests.content(path)) if path else metric

    def model_folder(self, experiment: Experiment) -> list[str]:
        """The folder that it starts from, or is, counts by the content of its runs."""
        runs = experiment.source.runs if experiment.source else ()
        return [self.digests.content(file) for run in runs for file in files_of_model(run)]

    def demo(self) -> list[Result]:
        job = {"source": self.settings.source}
        return [self.view("render_demo", job, [], job, ["render_demo"])] if self.is_demo else []

    def shard(self, made: Made, slot: str) -> Result:
        """Its `key` sums up all that decides a clip's values, but for the clip itself."""
        source, variant = (
            getattr(made, "flow", None) or getattr(made, "frames", None),
            self.variant(made),
        )
        needs, units, own = [self.shard(source, slot)] if source else self.demo(), [], []
        rule, store = ("compute_flow", "flow") if source else ("decode", "frames")
        if isinstance(made, FeatureRecipe):
            rule, store, needs = "extract", "features", needs if source else []
            units, own = [f"backbone-{made.backbone.type}"], self.backbone_files(made)
        versions = self._versions([rule, *units], needs)
        videos, footage = self.footage(slot, rule != "extract" or bool(source))
        key = digest([variant, own, {**versions, "render_demo": None}])
        name = f"{slot}-{digest([key, footage])}"
        kinds = ("sequences", "maps") if rule == "extract" else ("shard",)
        files = [self.folder / store / variant / f"{kind}-{name}.h5" for kind in kinds]
        job: dict[str, Any] = {
            "videos": videos,
            "made": made,
            "key": key,
            "slot": slot,
            "backbone_files": own,
        }
        flow = made.flow if isinstance(made, FeatureRecipe) else None
        job["backend_choice"] = (
            self.folder / "flow" / (self.variant(flow) if flow else "") / "backend.json"
        )
        return self._add(
            rule, {"variant": variant, "shard": name}, key, needs, versions, job, files
        )

    def index(self, recipe: FeatureRecipe) -> Result:
        """Its identity is of the kind of features. Whoever reads them adds the clips to that."""
        shards = [self.shard(recipe, slot) for slot in self.slots]
        shown = {"shards": digest([each.wildcards["shard"] for each in shards])}
        job = {"recipe": recipe, "skip_bad": self.settings.bad_videos == "skip"}
        index = self.view("index_features", shown | job, shards, job, variant=self.variant(recipe))
        index.identity = shards[0].identity
        return index

    def corpus(self, split: str) -> Result:
        """The references of one split, or for "" the captions that training reads."""
        clips = self.clips(*[split] if split else ["train", "val"])
        captions = digest([(c.id, c.video, c.split, c.start, c.end, c.captions) for c in clips])
        where: dict[str, Any]
        rule, where = ("references", {"split": split}) if split else ("corpus", {})
        return self.view(rule, {"captions": captions}, [], {"clips": clips}, code="corpus", **where)

    def tags(self, split: str) -> Result:
        corpus, tagger = self.corpus(split), self.settings.text.tagger
        versions, rule = self._versions(["tag"], []), "tag_references" if split else "tag"
        name = digest([corpus.identity, self.tagger(tagger), versions])
        file = self.folder / "text" / split / f"tagged-{name}.json"
        where = {**corpus.wildcards, "text": name}
        return self._add(rule, where, name, [corpus], versions, {"tagger": tagger}, [file])

    def vocabulary(self) -> Result:
        job = {"min_count": self.settings.text.min_count}
        return self.view("vocabulary", job, [self.corpus(""), self.tags("")], job, ["vocabulary"])

    def run(self, experiment: Experiment, stages: Sequence[StageSettings], seed: int) -> Result:
        """The last of `stages`. Experiments that begin alike share their first runs."""
        stage, own = stages[-1], experiment.family_file
        needs = [
            *map(self.index, experiment.features),
            self.corpus(""),
            self.tags(""),
            self.vocabulary(),
        ]
        needs += [self.run(experiment, stages[:-1], seed)] if stages[1:] else []
        versions = self._versions(["train", *[f"family-{experiment.family}"] * (not own)], needs)
        settings = [stage.model.untrained() or stage, self.settings.text.max_words]
        code = own and self.digests.cached(outline, own)[0]  # counts even with track_code off
        reads = self._training_footage if any(r.frames for r in experiment.features) else None
        given = [settings, code, reads, self.model_folder(experiment), versions]
        name = f"{experiment.family}-{settings_digest([given, [n.identity for n in needs]])}"
        folder = self.folder / "runs" / stage.name / name / f"seed-{seed}"
        # The model's settings go as data, since their class may be in a user's file.
        job: dict[str, Any] = {
            "stage": stage.name,
            "model": asdict(stage.model),
            "training": stage.training,
        }
        job |= {"family": experiment.family_code, "max_words": self.settings.text.max_words}
        job |= {"start_from": experiment.source and experiment.source.folder}
        where, files = (
            {"run": name, "seed": seed},
            [folder / file for file in (WEIGHTS, VOCABULARY, RECIPE, HISTORY)],
        )
        return self._add(f"train_{stage.name}", where, name, needs, versions, job, files)

    def members(self, name: str, seed: int) -> list[Result]:
        """The last runs of one seed of an experiment: one, or those of an ensemble."""
        experiment = self.study.models[name]
        seeds = range(seed * experiment.members, (seed + 1) * experiment.members)
        return [self.run(experiment, experiment.stages, s) for s in seeds if experiment.stages]

    @cached_property
    def stored(self) -> list[Result]:
        """Every stored result that the selection is made from."""
        study, seen = self.study, set[Result]()
        last = [
            run for name in study.models for s in study.seeds(name) for run in self.members(name, s)
        ]
        last += [
            *map(self.index, study.recipes),
            self.vocabulary(),
            *map(self.tags, ["val", "test"]),
        ]
        return [each for result in last for each in result.with_needs(seen) if each.files]

    def view(
        self, rule: str, settings: dict[str, Any], needs: Sequence[Result], job: dict[str, Any],
        units: Sequence[str] = (), code: str = "", also: Sequence[Path] = (), **where: object
    ) -> Result:  # fmt: skip
        """Any edit to the script `code`, or to `also`, remakes it, but no stored result."""
        versions, settings = self._versions(units, needs), portable(settings)
        identity = digest([settings, versions, [need.identity for need in needs]])
        view = self._add(rule, where, identity, needs, versions, job, [])
        behind = [identity, self.code(code or rule, *also), [(n.shows, n.wildcards) for n in needs]]
        view.shows = settings | {"identity": digest(behind)}
        return view

    def code(self, name: str, *also: Path) -> str:
        return fingerprint(self.digests, [script(name), *also])

    @cached_property
    def _training_footage(self) -> str:
        """So that a change to a test video trains nothing."""
        return footage_digest(
            self.with_content(self.contents.videos_of(self.clips("train", "val")))
        )

    def _versions(self, units: Iterable[str], needs: Iterable[Result]) -> dict[str, str]:
        inherited = {unit: version for need in needs for unit, version in need.versions.items()}
        return inherited | {unit: self.versions.of(unit) for unit in units}

    def _add(
        self, rule: str, where: dict[str, Any], identity: str, needs: Sequence[Result], *rest: Any
    ) -> Result:
        where = {"dataset": self.name, **where}
        result = Result(rule, where, identity, tuple(needs), *rest)
        return self.results.setdefault(key_of(rule, where), result)


def load_datasets(config: Config, root: Path, digests: Digests) -> dict[str, Dataset]:
    """The selected ones. Each is read when it is first asked about."""
    versions = Versions(digests, root / RECORD, config.track_code)
    return {s.name: Dataset(s, root, digests, versions) for s in load_studies(config, open_model)}


def key_of(rule: str, wildcards: Any) -> tuple[str, ...]:
    return rule, *(f"{name}={value}" for name, value in sorted(wildcards.items()))


def footage_digest(videos: Iterable[Video]) -> str:
    return digest([(v.id, v.content, v.folder_fps, repr(v.segments)) for v in videos])
