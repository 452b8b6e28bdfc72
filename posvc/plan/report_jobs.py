"""Jobs that gather results: scores.csv, the tables and the report."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from posvc.datasets.clips import Split
from posvc.datasets.contents import Contents
from posvc.plan import layout
from posvc.plan.evaluation_jobs import EvaluationJobs
from posvc.plan.jobs import Job, JobList
from posvc.plan.model_jobs import PlannedModel
from posvc.report.inputs import Entry, ReportJob, Run, TableJob, Timing, filled_sheet, gallery_clips
from posvc.settings.load import Study
from posvc.settings.tables import TableSettings

# For each kind of table, the field of a Run that it reads. EvaluationJobs uses the same names.
TABLE_READS = {"scores": "scores", "tags": "tags", "control": "control", "study": "captions"}


@dataclass(frozen=True)
class PlannedRun:
    run: Run
    jobs: list[Job]


def planned_run(model: PlannedModel, split: Split, **made: Job) -> PlannedRun:
    files = {name: job.output for name, job in made.items()}
    run = Run(model.experiment.name, model.seed, split, tuple(model.folders), **files)
    return PlannedRun(run, [model.published, *made.values()])


@dataclass(frozen=True)
class ReportJobs:
    jobs: JobList
    study: Study
    contents: Contents
    evaluate: EvaluationJobs
    models: Sequence[PlannedModel]

    def scoreboard(self) -> Job:
        runs = [
            planned_run(model, split, scores=self.evaluate.scores(model, split))
            for model in self.models
            for split in dict.fromkeys(self.study.settings.splits)
        ]
        where = {"dataset": self.study.name}
        return self.jobs.add(
            "scoreboard",
            where,
            "posvc.report.scoreboard:write_scoreboard",
            {"runs": [each.run for each in runs], "output": layout.output("scoreboard", where)},
            reads=_jobs_of(runs),
        )

    def table(self, name: str, table: TableSettings) -> Job:
        settings, field = self.study.settings, TABLE_READS[table.kind]
        split, corpus = settings.table_split, self.evaluate.text.corpus
        rows: dict[str, list[PlannedRun]] = {row: [] for row in table.rows}
        for model in self.models:
            if model.experiment.name in rows:
                made = getattr(self.evaluate, field)(model, split)
                rows[model.experiment.name].append(planned_run(model, split, **{field: made}))
        entries = tuple(Entry(tuple(each.run for each in runs)) for runs in rows.values())
        results = layout.RESULTS / self.study.name
        sheet = filled_sheet(results, name)
        filled = sheet if table.kind == "study" and sheet.exists() else None
        job = TableJob(
            name,
            table,
            self.study.name,
            settings.format,
            settings.text,
            entries,
            corpus.output,
            results,
            filled,
        )
        return self.jobs.add(
            "table",
            {"dataset": self.study.name, "table": name},
            "posvc.report.tables.make:make_table",
            {"job": job},
            reads=[corpus, *_jobs_of(each for runs in rows.values() for each in runs)],
            content=filled and self.jobs.files.content(filled),
        )

    def report(self, tables: Sequence[Job], rendering: Sequence[Job]) -> Job:
        split = self.study.settings.table_split
        gallery, clips = self._gallery(split, rendering)
        runs = [self._shown(model, split, clips) for model in self.models]
        scoreboard, corpus = self.scoreboard(), self.evaluate.text.corpus
        job = ReportJob(
            dataset=self.study.name,
            runs=tuple(each.run for each in runs),
            tables=tuple(table.output for table in tables),
            families=tuple(each.family_code for each in self.study.experiments.values()),
            corpus=corpus.output,
            tagged=self.evaluate.text.tagged.output,
            gallery=gallery.output,
            timings=self._timings(),
            notes=tuple(self.contents.notes),
            settings=asdict(self.study.settings),
        )
        where = {"dataset": self.study.name}
        return self.jobs.add(
            "write_report",
            where,
            "posvc.report.page:write_report",
            {"job": job, "output": layout.output("write_report", where)},
            reads=[
                scoreboard,
                corpus,
                self.evaluate.text.tagged,
                gallery,
                *tables,
                *_jobs_of(runs),
            ],
        )

    def _shown(self, model: PlannedModel, split: Split, clips: Sequence[str]) -> PlannedRun:
        made = {
            "captions": self.evaluate.captions(model, split),
            "scores": self.evaluate.scores(model, split),
        }
        if clips and model.seed == 0 and model.experiment.name in self._traced():
            made["trace"] = self.evaluate.trace(model, split, clips)
        return planned_run(model, split, **made)

    def _traced(self) -> list[str]:
        """Per-word pictures of one model per family: the main one, if it is selected."""
        chosen: dict[str, str] = {}
        for name, experiment in self.study.experiments.items():
            if experiment.members == 1 and (
                experiment.family not in chosen or name == experiment.family
            ):
                chosen[experiment.family] = name
        return list(chosen.values())

    def _gallery(self, split: Split, rendering: Sequence[Job]) -> tuple[Job, list[str]]:
        candidates = (clip for clip in self.contents.clips if clip.split == split)
        clips = gallery_clips(candidates, self.study.settings.gallery)
        videos = self.contents.videos_of(clips)
        flow = next((recipe.flow for recipe in self.study.recipes if recipe.flow), None)
        paths = [] if rendering else [video.path for video in videos if video.path]
        where = {"dataset": self.study.name}
        job = self.jobs.add(
            "gallery",
            where,
            "posvc.report.gallery:make_gallery",
            {"videos": videos, "flow": flow, "output": layout.output("gallery", where)},
            reads=rendering,
            content=[self.jobs.files.content(path) for path in paths],
        )
        return job, [clip.id for clip in clips]

    def _timings(self) -> tuple[Timing, ...]:
        files: dict[str, list[Path]] = defaultdict(list)
        for job in self.jobs.all:
            if job.wildcards.get("dataset") == self.study.name:
                files[job.rule].append(job.ticket.timing)
        return tuple(Timing(rule, tuple(files[rule])) for rule in layout.OUTPUTS if rule in files)


def _jobs_of(runs: Iterable[PlannedRun]) -> list[Job]:
    return [job for each in runs for job in each.jobs]
