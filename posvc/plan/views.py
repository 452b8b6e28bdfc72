"""What each view shows: model folders, captions, scores, tables and the report."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import asdict, replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from posvc.datasets.clips import Video
from posvc.files import digest
from posvc.models.family import load_family
from posvc.models.folder.manifest import member_folders
from posvc.plan.dataset import Dataset, footage_digest
from posvc.plan.fingerprints import PACKAGE, sources_of
from posvc.plan.results import Result, settings_digest
from posvc.report import inputs
from posvc.report.inputs import Entry, PreviewJob, ReportJob, Run, TableJob
from posvc.report.published import published_key
from posvc.settings.experiments import Predictions
from posvc.settings.parse import pick

# For each file of a Run, the rule that has an output of that name.
MADE_BY = {"captions": "caption", "scores": "score", "trace": "trace"}
MADE_BY |= {"tags": "measure_tags", "control": "measure_control"}


class Views:
    """Each public method is named for a rule, and takes its wildcards but for the dataset."""

    def __init__(self, dataset: Dataset, outputs: Callable[[Result], dict[str, Path]]) -> None:
        self._dataset, self._outputs, self._view = dataset, outputs, dataset.view
        self._study, self._settings = dataset.study, dataset.settings
        self._split = dataset.settings.table_split
        self._held = {clip.split for clip in dataset.contents.clips}
        self._shown = inputs.gallery_clips(dataset.clips(self._split), self._settings.gallery)
        for name in filter(lambda name: not name.startswith("_"), vars(Views)):
            setattr(self, name, cache(getattr(self, name)))

    def publish(self, experiment: str, seed: int) -> Result:
        model = pick(
            self._study.models, experiment, "experiment", "the selection (experiments=...)"
        )
        shown = {"search": model.search, "source": self._dataset.model_folder(model)}
        finished = model.source.runs if model.source and model.is_finished else ()
        job = {"search": model.search, "finished": finished, "recipes": model.features}
        runs = self._dataset.members(experiment, seed)
        return self._view("publish", shown, runs, job, experiment=experiment, seed=seed)

    def caption(self, experiment: str, seed: int, split: str) -> Result:
        clips = [clip.id for clip in self._dataset.clips(split)]
        source = pick(self._study.experiments, experiment, "experiment", "the selection")
        if not isinstance(source, Predictions):
            return self._of_model("caption", experiment, seed, split, [], clips=clips)
        file = pick(source.files, split, "split", f"the predictions of {experiment}")
        job = {"file": file, "clips": clips, "listing": self._dataset.contents.listing}
        job["partial"] = source.partial
        shown = {
            "file": self._dataset.digests.content(file),
            "partial": source.partial,
            "clips": digest([clips, job["listing"]]),
        }
        where: dict[str, Any] = {"experiment": experiment, "seed": seed, "split": split}
        return self._view("import_predictions", shown, [], job, **where)

    import_predictions = caption

    def embed_clips(self, split: str) -> Result:
        dataset, metric = self._dataset, self._settings.metric_models.FrameScore
        videos = dataset.with_content(dataset.contents.videos_of(dataset.clips(split)))
        shown = {"metric": dataset.checkpoint(metric), "videos": footage_digest(videos)}
        job = {"learned": [metric], "videos": videos}
        return self._view("embed_clips", shown, dataset.demo(), job, split=split)

    def score(self, experiment: str, seed: int, split: str) -> Result:
        dataset, own, learned = self._dataset, self._settings.metrics, self._settings.learned
        needs = [self.caption(experiment, seed, split), dataset.corpus(split)]
        needs += [dataset.corpus("")] if "train" in self._held else []
        needs += [self.embed_clips(split)] if "FrameScore" in self._settings.learned_metrics else []
        needs += dataset.demo() if own else []  # A user's metric may open the videos.
        videos = {v.id: v.path for v in self._videos(split) if v.path} if own else {}
        job = {"metrics": own, "out_of": self._out_of(split)}
        shown = job | {
            "files": [dataset.digests.content(metric.file) for metric in own],
            "learned": list(map(dataset.checkpoint, learned)),
            "videos": digest(list(videos)),
        }
        where: dict[str, Any] = {"experiment": experiment, "seed": seed, "split": split}
        return self._view(
            "score", shown, needs, job | {"videos": videos, "learned": learned}, **where
        )

    def measure_tags(self, experiment: str, seed: int, split: str) -> Result:
        return self._of_model("measure_tags", experiment, seed, split, [self._dataset.tags(split)])

    def measure_control(self, experiment: str, seed: int, split: str) -> Result:
        needs, judge = [self._dataset.tags(split)], self._settings.judge
        return self._of_model("measure_control", experiment, seed, split, needs, tagger=judge)

    def trace(self, experiment: str, seed: int, split: str) -> Result:
        clips, tagger = sorted(clip.id for clip in self._shown), self._settings.text.tagger
        return self._of_model("trace", experiment, seed, split, [], clips=clips, tagger=tagger)

    def scoreboard(self) -> Result:
        runs = self._runs(self._study.experiments, ["captions", "scores"], self._settings.splits)
        return self._view("scoreboard", {}, self._behind(runs), {"runs": runs})

    def table(self, table: str) -> Result:
        dataset, references = self._dataset, self._dataset.corpus(self._split)
        asked = pick(self._study.tables, table, "table", "the selection (tables=...)")
        reads = ["captions" if asked.kind == "study" else asked.kind]
        entries = tuple(Entry(self._runs([row], reads)) for row in asked.rows)
        sheet = inputs.filled_sheet(dataset.folder, table)
        filled = sheet if asked.kind == "study" and sheet.exists() else None
        key = published_key(dataset.name, self._settings.format, self._out_of("test"))
        validation = self._validation(asked.rows if asked.kind == "scores" else ())
        about = table, asked, dataset.name, key, self._settings.text, entries
        job = TableJob(
            *about, self._outputs(references)["corpus"], dataset.folder, filled, validation
        )
        runs = [*(run for entry in entries for run in entry.runs), *validation]
        shown = {
            "table": digest([job, list(asked.rows), filled and dataset.digests.content(filled)])
        }
        needs = [*self._behind(runs), references]
        return self._view("table", shown, needs, {"table": job}, table=table)

    def gallery(self) -> Result:
        videos = self._dataset.with_content(self._dataset.contents.videos_of(self._shown))
        flow = next((recipe.flow for recipe in self._study.recipes if recipe.flow), None)
        job = {"videos": videos, "flow": flow}
        return self._view("gallery", job, self._dataset.demo(), job)

    def previews(self) -> Result:
        dataset, names = self._dataset, self._study.experiments
        runs, validation = self._runs(names, ["captions", "scores"]), self._validation(names)
        videos = self._videos(self._split)
        job = PreviewJob(runs, validation, tuple(clip.id for clip in self._shown))
        shown = {"clips": digest([job.gallery, [(video.id, video.path) for video in videos]])}
        needs = [*self._behind([*runs, *validation]), *dataset.demo()]
        return self._view("previews", shown, needs, {"shown": job, "videos": videos})

    def copy_clips(self) -> Result:
        dataset = self._dataset
        videos = dataset.contents.videos_of(dataset.clips(self._split))
        job = {"videos": dataset.with_content(videos)}
        return self._view("copy_clips", job, dataset.demo(), job)

    def constant_sentence(self, split: str) -> Result:
        needs = [self._dataset.corpus(""), self._dataset.corpus(split)]
        job = {"out_of": self._out_of(split)}
        return self._view("constant_sentence", job, needs, job, split=split)

    def write_report(self) -> Result:
        dataset, study, path = self._dataset, self._study, self._outputs
        families = {each.family: each.family_code for each in study.models.values()}
        settings = asdict(self._settings)
        for key in ("models", "training"):  # so that a new family leaves the report alone
            settings[key] = {name: own for name, own in settings[key].items() if name in families}
        tables, references = list(map(self.table, study.tables)), dataset.corpus(self._split)
        tags = [dataset.tags("")] if study.trained else []
        wanted = self._settings.constant_sentence and dataset.clips("train")
        constant = [self.constant_sentence(self._split)] if wanted else []
        said = ((path(each)["captions"], path(each)["scores"]) for each in constant)
        job = ReportJob(
            dataset=dataset.name,
            runs=self._report_runs(),
            tables=tuple(path(table)["data"] for table in tables),
            families=tuple(families.values()),
            clip_counts=dict(Counter(clip.split for clip in dataset.contents.clips)),
            corpus=path(references)["corpus"],
            tagged=next((each.files[0] for each in tags), None),
            gallery=path(self.gallery())["gallery"],
            timings=(),  # known only once the jobs have run
            notes=tuple(dataset.contents.notes),
            settings=settings,
            previews=path(self.previews())["previews"],
            validation=self._validation(study.experiments),
            baseline=next((Run("constant sentence", 0, self._split, (), *f) for f in said), None),
        )
        needs = [
            *self._behind(job.runs),
            self.scoreboard(),
            *tables,
            self.gallery(),
            self.previews(),
        ]
        texts = [file for family in families.values() for file in sources_of(family, "*.txt")]
        also = [*texts, *filter(Path.is_file, PACKAGE.glob("report/templates/**/*"))]
        shown = {"report": settings_digest(job)}
        needs += [references, *tags, *constant]
        return self._view("write_report", shown, needs, {"report": job}, also=also)

    def _videos(self, split: str) -> list[Video]:
        """Their bytes are not read, which could take hours where no model needs them."""
        videos = self._dataset.contents.videos_of(self._dataset.clips(split))
        return self._dataset.with_content(videos) if self._dataset.is_demo else videos

    def _out_of(self, split: Any) -> int:
        """With the clips that `only_present` leaves out."""
        return len(self._dataset.contents.listing.splits[split])

    def _of_model(
        self, rule: str, name: str, seed: int, split: str, needs: list[Result], **job: Any
    ) -> Result:
        folder, model, dataset = self.publish(name, seed), self._study.models[name], self._dataset
        needs = [folder, *map(dataset.index, model.features), *needs]
        tagger = dataset.tagger(job["tagger"]) if "tagger" in job else None
        shown = {"clips": digest(job.get("clips")), "tagger": tagger}
        also = [model.family_file] if model.family_file else sources_of(model.family_code)
        where: dict[str, Any] = {"experiment": name, "seed": seed, "split": split}
        return self._view(rule, shown, needs, job | {"search": model.search}, also=also, **where)

    def _report_runs(self) -> tuple[Run, ...]:
        """Per-word pictures are of one model a family: the main one, if it is selected."""
        trained = self._study.trained.values() if self._settings.gallery else ()
        single = [e for e in trained if e.members == 1 and load_family(e.family_code).signals]
        preferred_last = [*reversed(single), *(e for e in single if e.name == e.family)]
        traced = {each.family: each.name for each in preferred_last}.values()
        edited = {r for t in self._study.tables.values() if t.kind == "control" for r in t.rows}
        return tuple(
            replace(run, trace=None) if run.seed else run
            for name in self._study.experiments
            for more in [["trace"] * (name in traced) + ["control"] * (name in edited)]
            for run in self._runs([name], ["captions", "scores", *more])
        )

    def _validation(self, names: Container[str]) -> tuple[Run, ...]:
        runs = self.scoreboard().arguments["runs"]
        return tuple(run for run in runs if run.split == "val" and run.experiment in names)

    def _runs(
        self, names: Iterable[str], reads: Sequence[str], splits: Any = ()
    ) -> tuple[Run, ...]:
        """A dataset that trains nothing may lack a split, and so may a file of predictions."""
        runs = []
        for name in names:
            source, model = self._study.experiments[name], self._study.models.get(name)
            held = self._held.intersection(
                source.files if isinstance(source, Predictions) else self._held
            )
            asked = [split for split in dict.fromkeys(splits or [self._split]) if split in held]
            for seed, split in product(self._study.seeds(name), asked):
                made = {kind: getattr(self, MADE_BY[kind])(name, seed, split) for kind in reads}
                files = {kind: self._outputs(view)[kind] for kind, view in made.items()}
                folders = (
                    member_folders(self._outputs(self.publish(name, seed))["model"], model.members)
                    if model
                    else []
                )
                finished = bool(model and model.is_finished)
                runs.append(Run(name, seed, split, tuple(folders), finished=finished, **files))
        return tuple(runs)

    def _behind(self, runs: Sequence[Run]) -> list[Result]:
        made = ((run, rule) for run in runs for kind, rule in MADE_BY.items() if getattr(run, kind))
        return [getattr(self, rule)(run.experiment, run.seed, run.split) for run, rule in made]
