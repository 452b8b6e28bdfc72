"""The identities of a dataset's shards, tags and training runs, and of the views that they read."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from functools import cache, cached_property
from pathlib import Path

from posvc.datasets.clips import DRAWN, Clip, Video
from posvc.datasets.contents import Contents, read_contents
from posvc.datasets.feature_files import stored_files
from posvc.files import digest
from posvc.models.folder.finished import open_model
from posvc.models.folder.layout import RUN_FILES
from posvc.models.folder.manifest import files_of_model
from posvc.plan.fingerprints import fingerprint, outline
from posvc.plan.results import Data, Result, key_of, paths_in, portable, settings_digest, with_needs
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
# For each kind of shard: its rule, its folder and its files.
SHARDS = {
    FrameRequest: ("decode", "frames", ["shard"]),
    FlowSettings: ("compute_flow", "flow", ["shard"]),
    FeatureRecipe: ("extract", "features", ["sequences", "maps"]),
}
_ASKED_OFTEN = ("clips", "footage", "variant", "demo", "shard", "index", "corpus", "tags", "code")


class Dataset:
    """Each method that gives a Result gives the same one for the same question."""

    def __init__(self, study: Study, root: Path, digests: Digests, versions: Versions) -> None:
        self.study, self.name, self.settings = study, study.name, study.settings
        self.folder, self.digests, self.versions = root / study.name, digests, versions
        self.is_demo = study.settings.format == "demo"
        # checks/space.py replaces this in the process that chooses for `auto`.
        self.keep: Callable[[], str] = cache(lambda: most_kept(self.folder, self.settings.keep))
        self.results: dict[tuple[str, ...], Result] = {}
        for name in _ASKED_OFTEN:
            setattr(self, name, cache(getattr(self, name)))

    @cached_property
    def contents(self) -> Contents:
        asked = self.study.recipes, self.study.needed_splits, self.digests
        return read_contents(self.name, self.settings, *asked)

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
            drawn, folder = DRAWN + self.demo()[0].identity, self.folder / "videos"
            return [replace(v, path=folder / f"{v.id}.mp4", content=drawn + v.id) for v in videos]
        content = self.digests.first_content
        return [  # `replace` takes three times as long
            Video(v.id, v.path, v.segments, v.folder_fps, content(v.path) if v.path else None)
            for v in videos
        ]

    def footage(self, read: bool, *parts: str) -> tuple[list[Video], str]:
        """The videos of a slot or of splits, with their content if `read`, and their digest."""
        videos = self.slots.get(parts[0]) or self.contents.videos_of(self.clips(*parts))
        videos = self.with_content(videos) if read else videos
        return videos, footage_digest(videos)

    def variant(self, made: Made) -> str:
        """The folder of a kind of frames, flow or features: readable, then a digest."""
        if isinstance(made, FlowSettings):
            return f"tvl1-{made.fps:g}fps-{made.short_side}px-{settings_digest(made, 8)}"
        if isinstance(made, FrameRequest):
            amount = f"{made.fps:g}fps" if made.fps else f"{made.count}stills"
            return f"{made.colour}-{amount}-{made.short_side}px-{settings_digest(made, 8)}"
        files = self.backbone_files(made).values() if made.frames else None
        if weights := made.backbone.weights_path:  # They may move, but model folders name them.
            made = replace(made, backbone=replace(made.backbone, weights=weights.name))
        return f"{made.name}-{settings_digest([made, files], 8)}"

    def backbone_files(self, recipe: FeatureRecipe) -> dict[Path, str]:
        saved = stored_files(recipe.backbone.path) if recipe.backbone.path else []
        return self._contents([*recipe.backbone.local_files, *saved])

    def pinned(self, settings: TaggerSettings | LearnedMetric) -> object:
        """A local model counts by its content, wherever it lies."""
        path = settings.local_path
        return portable(replace(settings, model=self.digests.content(path)) if path else settings)

    def demo(self) -> list[Result]:
        counted = {"source": self.settings.source}
        return [self.view("render_demo", {}, [], counted)] if self.is_demo else []

    def shard(self, made: Made, slot: str) -> Result:
        """Its `key` sums up all that decides a clip's values, but for the clip itself."""
        (rule, store, kinds), variant = SHARDS[type(made)], self.variant(made)
        flow, units, own = getattr(made, "flow", None), [rule], {}
        if isinstance(made, FeatureRecipe):
            units, own = [rule, f"backbone-{made.backbone.type}"], self.backbone_files(made)
        source = flow or getattr(made, "frames", None)
        needs = [self.shard(source, slot)] if source else self.demo() if rule == "decode" else []
        versions = self._versions(units, needs)
        videos, footage = self.footage(bool(source) or rule == "decode", slot)
        key = digest([variant, [*own.values()], {**versions, "render_demo": None}])
        where = {"variant": variant, "shard": f"{slot}-{digest([key, footage])}"}
        files = [self.folder / store / variant / f"{kind}-{where['shard']}.h5" for kind in kinds]
        choice = self.folder / "flow" / self.variant(flow or made) / "backend.json"
        job = {
            "videos": videos,
            "made": made,
            "key": key,
            "slot": slot,
            "planned": own,
            "backend_choice": choice,
        }
        return self._add(Result(rule, where, key, needs, versions, job, files))

    def index(self, recipe: FeatureRecipe) -> Result:
        """Its identity is of the kind of features. Whoever reads them adds the clips to that."""
        shards = [self.shard(recipe, slot) for slot in self.slots]
        counted = {"recipe": recipe, "skip_bad": self.settings.bad_videos == "skip"}
        index = self.view("index_features", {"variant": self.variant(recipe)}, shards, counted)
        index.identity = shards[0].identity
        return index

    def corpus(self, split: str) -> Result:
        """The references of one split, or for "" the captions that training reads."""
        clips = self.clips(*[split] if split else ["train", "val"])
        captions = digest([(c.id, c.video, c.split, c.start, c.end, c.captions) for c in clips])
        rule, where = ("references", {"split": split}) if split else ("corpus", {})
        return self.view(rule, where, [], {"captions": captions}, {"clips": clips})

    def tags(self, split: str) -> Result:
        corpus, tagger = self.corpus(split), self.settings.text.tagger
        versions, rule = self._versions(["tag"], []), "tag_references" if split else "tag"
        name = digest([corpus.identity, self.pinned(tagger), versions])
        where, file = (
            corpus.wildcards | {"text": name},
            self.folder / "text" / split / f"tagged-{name}.json",
        )
        job = {"tagger": tagger, "planned": self._contents(filter(None, [tagger.local_path]))}
        return self._add(Result(rule, where, name, [corpus], versions, job, [file]))

    def vocabulary(self) -> Result:
        needs, counted = (
            [self.corpus(""), self.tags("")],
            {"min_count": self.settings.text.min_count},
        )
        return self.view("vocabulary", {}, needs, counted)

    def run(self, model: Experiment, stages: Sequence[StageSettings], seed: int) -> Result:
        """The last of `stages`. It counts no test video, so a change to one trains nothing."""
        stage, own, max_words = stages[-1], model.family_file, self.settings.text.max_words
        needs = [*map(self.index, model.features), self.vocabulary()]
        needs += [self.run(model, stages[:-1], seed)] if stages[1:] else []
        versions = self._versions(["train", *[f"family-{model.family}"] * (not own)], needs)
        start = model.source.runs if model.source else ()
        counted: list[object] = [stage.model.untrained() or stage, max_words, versions]
        counted += [need.identity for need in needs]
        read = [*paths_in(asdict(stage.model)), *(f for run in start for f in files_of_model(run))]
        counted += map(self.digests.content, read)
        counted += [self.footage(model.reads_video, "train", "val")[1]]
        counted += [own and self.digests.cached(outline, own)[0]]  # even with track_code off
        name = f"{model.family}-{settings_digest(counted)}"
        files = [self.folder / "runs" / stage.name / name / f"seed-{seed}" / f for f in RUN_FILES]
        # The model's settings go as data, since their class may be in a user's file.
        job: Data = {"stage": stage.name, "model": asdict(stage.model), "training": stage.training}
        job |= {
            "family": model.family_code,
            "max_words": max_words,
            "start_from": model.source_folder,
        }
        job["planned"] = self._contents(filter(Path.exists, [*read, *filter(None, [own])]))
        where = {"run": name, "seed": seed}
        return self._add(Result(f"train_{stage.name}", where, name, needs, versions, job, files))

    def members(self, model: Experiment, seed: int) -> list[Result]:
        """The last runs of one seed of an experiment: one, or those of an ensemble."""
        seeds = range(seed * model.members, (seed + 1) * model.members)
        return [self.run(model, model.stages, each) for each in seeds if model.stages]

    @cached_property
    def stored(self) -> list[Result]:
        """Every stored result that the selection is made from."""
        last = [
            *map(self.index, self.study.recipes),
            self.vocabulary(),
            *map(self.tags, ["val", "test"]),
        ]
        for name, model in self.study.models.items():
            last += [run for seed in self.study.seeds(name) for run in self.members(model, seed)]
        return [each for each in with_needs(last) if each.files]

    def view(
        self,
        rule: str,
        where: Data,
        needs: list[Result],
        counted: Data,
        given: Data | None = None,
        also: Iterable[Path] = (),
    ) -> Result:
        """Its script gets `counted` and `given`. Any edit to that, or to `also`, remakes it."""
        versions = self._versions([rule] * (rule in ("render_demo", "vocabulary")), needs)
        identity = settings_digest([counted, versions, [need.identity for need in needs]])
        code = self.code("corpus" if rule == "references" else rule, *also)
        shows = {"search": portable(counted["search"])} if "search" in counted else {}  # to be read
        shows["identity"] = digest([identity, code, [(n.shows, n.wildcards) for n in needs]])
        job = counted | (given or {})
        return self._add(Result(rule, where, identity, needs, versions, job, shows=shows))

    def code(self, name: str, *also: Path) -> str:
        return fingerprint(self.digests, [script(name), *also])

    def _contents(self, paths: Iterable[Path]) -> dict[Path, str]:
        """As a job's `planned`, these are checked again when it starts."""
        return {path: self.digests.content(path) for path in paths}

    def _versions(self, units: Iterable[str], needs: Iterable[Result]) -> dict[str, str]:
        inherited = {unit: version for need in needs for unit, version in need.versions.items()}
        return inherited | {unit: self.versions.of(unit) for unit in units}

    def _add(self, result: Result) -> Result:
        result.wildcards = {"dataset": self.name, **result.wildcards}
        return self.results.setdefault(key_of(result.rule, result.wildcards), result)


def load_datasets(config: Config, root: Path, digests: Digests) -> dict[str, Dataset]:
    """The selected ones. Each is read when it is first asked about."""
    versions = Versions(digests, root / RECORD, config.track_code)
    return {s.name: Dataset(s, root, digests, versions) for s in load_studies(config, open_model)}


def footage_digest(videos: Iterable[Video]) -> str:
    return digest([(v.id, v.content, v.folder_fps, repr(v.segments)) for v in videos])
