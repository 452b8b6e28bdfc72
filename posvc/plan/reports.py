"""What the rules for scores.csv, the tables and the report ask, by a job's wildcards."""

from collections import Counter
from collections.abc import Container
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from posvc.datasets.clips import Video
from posvc.models.family import load_family
from posvc.models.folder.manifest import member_folders
from posvc.plan.dataset import Jobs, Plan, Wildcards
from posvc.plan.fingerprints import PACKAGE, sources_of
from posvc.report.inputs import (
    Entry,
    PreviewJob,
    ReportJob,
    Run,
    TableJob,
    filled_sheet,
    gallery_clips,
)
from posvc.report.published import published_key
from posvc.settings.parse import pick

# For each file of a Run, the rule that has an output of that name.
MADE_BY = {"captions": "caption", "scores": "score", "trace": "trace"}
MADE_BY |= {"tags": "measure_tags", "control": "measure_control"}


@dataclass(frozen=True)
class ReportQuestions:
    plan: Plan

    def scoreboard_runs(self, job: Wildcards) -> list[Run]:
        splits, names = self.plan(job).settings.splits, self.plan(job).study.experiments
        return [run for name in names for run in self._runs(job, name, ["scores"], splits)]

    def table(self, job: Wildcards) -> TableJob:
        dataset, settings = self.plan(job), self.plan(job).settings
        table = pick(dataset.study.tables, job.table, "table", "the selection (tables=...)")
        reads: list[str] = ["captions" if table.kind == "study" else table.kind]
        entries = tuple(Entry(tuple(self._runs(job, row, reads))) for row in table.rows)
        sheet = filled_sheet(dataset.folder, job.table)
        filled = sheet if table.kind == "study" and sheet.exists() else None
        size = len(dataset.clips("test"))
        published_on = published_key(dataset.name, settings.format, size)
        about = job.table, table, dataset.name, published_on, settings.text
        validation = self._validation(job, table.rows if table.kind == "scores" else ())
        return TableJob(*about, entries, self.references(job), dataset.folder, filled, validation)

    def table_runs(self, job: Wildcards) -> list[Run]:
        table = self.table(job)
        return [*(run for entry in table.entries for run in entry.runs), *table.validation]

    def tables(self, job: Wildcards) -> Jobs:
        return [{"table": name} for name in self.plan(job).study.tables]

    def table_split(self, job: Wildcards) -> Jobs:
        return [{"split": self.plan(job).settings.table_split}]

    def references(self, job: Wildcards) -> Path:
        return self.plan.outputs("references", job, **self.table_split(job)[0])["corpus"]

    def gallery(self, job: Wildcards) -> list[Video]:
        dataset = self.plan(job)
        clips = gallery_clips(dataset.clips(dataset.settings.table_split), dataset.settings.gallery)
        return dataset.with_content(dataset.contents.videos_of(clips))

    def previews(self, job: Wildcards) -> PreviewJob:
        split, names = self.plan(job).settings.table_split, self.plan(job).study.experiments
        runs = (run for name in names for run in self._runs(job, name, ["captions", "scores"]))
        gallery = gallery_clips(self.plan(job).clips(split), self.plan(job).settings.gallery)
        return PreviewJob(tuple(runs), self._validation(job, names), tuple(c.id for c in gallery))

    def preview_runs(self, job: Wildcards) -> list[Run]:
        return [*(shown := self.previews(job)).runs, *shown.validation]

    def split_videos(self, job: Wildcards) -> list[Video]:
        """Their bytes are not read, which could take hours where no model needs them."""
        dataset = self.plan(job)
        videos = dataset.contents.videos_of(dataset.clips(dataset.settings.table_split))
        return dataset.with_content(videos) if dataset.is_demo else videos

    def baseline(self, job: Wildcards) -> Jobs:
        dataset = self.plan(job)
        wanted = dataset.settings.constant_sentence and dataset.clips("train")
        return self.table_split(job) if wanted else []

    def report_runs(self, job: Wildcards) -> list[Run]:
        """Per-word pictures are of one model a family: the main one, if it is selected."""
        experiments, gallery = self.plan(job).study.experiments, self.plan(job).settings.gallery
        trained = self.plan(job).study.trained.values() if gallery else ()
        single = [e for e in trained if e.members == 1 and load_family(e.family_code).signals]
        preferred_last = [*reversed(single), *(e for e in single if e.name == e.family)]
        traced = {e.family: e.name for e in preferred_last}.values()
        tables = self.plan(job).study.tables.values()
        edited = {row for table in tables if table.kind == "control" for row in table.rows}
        reads = ["captions", "scores", "trace"]
        return [
            run if run.seed == 0 and name in traced else replace(run, trace=None)
            for name in experiments
            for run in self._runs(job, name, [*reads, "control"] if name in edited else reads)
        ]

    def report(self, job: Wildcards) -> ReportJob:
        dataset, outputs = self.plan(job), self.plan.outputs
        families = {e.family: e.family_code for e in dataset.study.models.values()}
        settings = asdict(dataset.settings)
        for key in ("models", "training"):  # so that a new family leaves the report alone
            settings[key] = {
                name: settings[key][name] for name in families if name in settings[key]
            }
        return ReportJob(
            dataset=dataset.name,
            runs=tuple(self.report_runs(job)),
            tables=tuple(outputs("table", job, **table)["data"] for table in self.tables(job)),
            families=tuple(families.values()),
            clip_counts=dict(Counter(clip.split for clip in dataset.contents.clips)),
            corpus=self.references(job),
            tagged=outputs("tag", job)["tagged"] if self.tagged(job) else None,
            gallery=outputs("gallery", job)["gallery"],
            timings=(),  # known only once the jobs have run
            notes=tuple(dataset.contents.notes),
            settings=settings,
            previews=outputs("previews", job)["previews"],
            validation=self._validation(job, dataset.study.experiments),
            baseline=self._baseline_run(job),
        )

    def tagged(self, job: Wildcards) -> Jobs:
        """Captions are tagged only if a model is trained on them."""
        return [{}] if self.plan(job).study.trained else []

    def report_code(self, job: Wildcards) -> dict[str, str]:
        families = {e.family_code for e in self.plan(job).study.models.values()}
        texts = [file for family in families for file in sources_of(family, "*.txt")]
        texts += PACKAGE.glob("report/templates/*")
        return self.plan(job).code("write_report", also=texts)

    def _baseline_run(self, job: Wildcards) -> Run | None:
        for where in self.baseline(job):
            files = self.plan.outputs("constant_sentence", job, **where)
            said = files["captions"], files["scores"]
            return Run("constant sentence", 0, where["split"], (), *said)
        return None

    def _validation(self, job: Wildcards, names: Container[str]) -> tuple[Run, ...]:
        runs = self.scoreboard_runs(job)
        return tuple(run for run in runs if run.split == "val" and run.experiment in names)

    def _runs(self, job: Wildcards, name: str, reads: list[str], splits: Any = ()) -> list[Run]:
        runs, dataset = [], self.plan(job)
        model, scored = dataset.study.models.get(name), dataset.scored_splits(name)
        finished = bool(model and model.is_finished)
        for seed in dataset.study.seeds(name):
            for split in filter(
                scored.count, dict.fromkeys(splits or [dataset.settings.table_split])
            ):
                where = {"experiment": name, "seed": seed, "split": split}
                folder = self.plan.outputs("publish", job, **where)["model"]
                members = member_folders(folder, model.members) if model else []
                files = {
                    kind: self.plan.outputs(MADE_BY[kind], job, **where)[kind] for kind in reads
                }
                runs.append(Run(name, seed, split, tuple(members), finished=finished, **files))
        return runs
