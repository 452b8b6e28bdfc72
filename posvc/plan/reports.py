"""What the views that gather experiments show: scores.csv, the tables and the report."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path
from typing import Any

from posvc.files import digest
from posvc.models.family import load_family
from posvc.models.folder.manifest import member_folders
from posvc.plan.fingerprints import PACKAGE, sources_of
from posvc.plan.results import Data, Result
from posvc.plan.views import Views
from posvc.report.caveats import caveats
from posvc.report.inputs import Entry, PreviewJob, ReportJob, Run, TableJob, filled_sheet
from posvc.report.published import published_key
from posvc.settings.parse import pick

# For each file of a Run, the rule that has an output of that name.
MADE_BY = {"captions": "caption", "scores": "score", "trace": "trace"}
MADE_BY |= {"tags": "measure_tags", "control": "measure_control"}


class Reports(Views):
    def scoreboard(self) -> Result:
        runs = self._runs(self._study.experiments, ["captions", "scores"], self._settings.splits)
        return self._view("scoreboard", {}, self._behind(runs), {"runs": runs})

    def table(self, table: str) -> Result:
        dataset, references = self._dataset, self._dataset.corpus(self._split)
        asked = pick(self._study.tables, table, "table", "the selection (tables=...)")
        reads = ["captions" if asked.kind == "study" else asked.kind]
        entries = tuple(Entry(self._runs([row], reads)) for row in asked.rows)
        sheet = filled_sheet(dataset.folder, table)
        filled = sheet if asked.kind == "study" and sheet.exists() else None
        key = published_key(dataset.name, self._settings.format, self._out_of("test"))
        validation = self._validation(asked.rows if asked.kind == "scores" else ())
        files = self._outputs(references)["corpus"], dataset.folder, filled
        notes = caveats(self._study, dataset.contents, asked.rows)
        job = TableJob(
            table, asked, dataset.name, key, self._settings.text, entries, *files, validation, notes
        )
        needs = self._behind([*(run for entry in entries for run in entry.runs), *validation])
        counted = {"table": job, "sheet": filled and self._content(filled)}
        return self._view("table", {"table": table}, [*needs, references], counted)

    def gallery(self) -> Result:
        videos = self._dataset.with_content(self._dataset.contents.videos_of(self._gallery))
        flow = next((recipe.flow for recipe in self._study.recipes if recipe.flow), None)
        return self._view("gallery", {}, self._dataset.demo(), {"videos": videos, "flow": flow})

    def previews(self) -> Result:
        names, videos = self._study.experiments, self._videos(self._split)
        runs, validation = self._runs(names, ["captions", "scores"]), self._validation(names)
        shown = PreviewJob(runs, validation, tuple(clip.id for clip in self._gallery))
        counted = {"shown": shown, "links": digest([(video.id, video.path) for video in videos])}
        needs = [*self._behind([*runs, *validation]), *self._dataset.demo()]
        return self._view("previews", {}, needs, counted, {"videos": videos})

    def copy_clips(self) -> Result:
        videos, _ = self._dataset.footage(True, self._split)
        return self._view("copy_clips", {}, self._dataset.demo(), {"videos": videos})

    def constant_sentence(self, split: str) -> Result:
        needs, counted = [*map(self._dataset.corpus, ["", split])], {"out_of": self._out_of(split)}
        return self._view("constant_sentence", {"split": split}, needs, counted)

    def write_report(self) -> Result:
        dataset, study, path = self._dataset, self._study, self._outputs
        families = {each.family: each.family_code for each in study.models.values()}
        settings = asdict(self._settings)
        for key in ("models", "training"):  # so that a new family leaves the report alone
            settings[key] = {name: own for name, own in settings[key].items() if name in families}
        tables, references = list(map(self.table, study.tables)), dataset.corpus(self._split)
        tags = [dataset.tags("")] if study.trained else []
        wanted = self._settings.constant_sentence and "train" in self._held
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
        needs = [*self._behind(job.runs), self.scoreboard(), self.gallery(), self.previews()]
        needs += [*tables, references, *tags, *constant]
        also = [file for family in families.values() for file in sources_of(family, "*.txt")]
        also += filter(Path.is_file, PACKAGE.glob("report/templates/**/*"))
        return self._view("write_report", {}, needs, {"report": job}, also=also)

    def _report_runs(self) -> tuple[Run, ...]:
        """Per-word pictures are of one model a family: the main one, if it is selected."""
        trained = self._study.trained.values() if self._settings.gallery else ()
        single = [e for e in trained if e.members == 1 and load_family(e.family_code).signals]
        preferred_last = [*reversed(single), *(e for e in single if e.name == e.family)]
        traced = {each.family: each.name for each in preferred_last}.values()
        edited = {r for t in self._study.tables.values() if t.kind == "control" for r in t.rows}
        runs: list[Run] = []
        for name in self._study.experiments:
            more = ["trace"] * (name in traced) + ["control"] * (name in edited)
            runs += self._runs([name], ["captions", "scores", *more])
        return tuple(replace(run, trace=None) if run.seed else run for run in runs)

    def _validation(self, names: Container[str]) -> tuple[Run, ...]:
        runs = self.scoreboard().arguments["runs"]
        return tuple(run for run in runs if run.split == "val" and run.experiment in names)

    def _runs(
        self, names: Iterable[str], reads: Sequence[str], splits: Any = ()
    ) -> tuple[Run, ...]:
        """A dataset that trains nothing may lack a split, and so may a file of predictions."""
        runs = []
        for name in names:
            model, source = self._study.models.get(name), self._study.experiments[name]
            held = self._held.intersection(getattr(source, "files", self._held))
            asked = [split for split in dict.fromkeys(splits or [self._split]) if split in held]
            for seed, split in product(self._study.seeds(name), asked):
                run = Run(name, seed, split, (), finished=bool(model and model.is_finished))
                files: Data = {kind: self._outputs(self._made(run, kind))[kind] for kind in reads}
                if model:
                    folder = self._outputs(self.publish(experiment=name, seed=seed))["model"]
                    files["models"] = tuple(member_folders(folder, model.members))
                runs.append(replace(run, **files))
        return tuple(runs)

    def _behind(self, runs: Sequence[Run]) -> list[Result]:
        return [self._made(run, kind) for run in runs for kind in MADE_BY if getattr(run, kind)]

    def _made(self, run: Run, kind: str) -> Result:
        return getattr(self, MADE_BY[kind])(
            experiment=run.experiment, seed=run.seed, split=run.split
        )
