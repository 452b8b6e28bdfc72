"""What the rules for scores.csv, the tables and the report ask."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from posvc.datasets.clips import Split, Video
from posvc.model_folder import member_folders
from posvc.plan.dataset import Dataset, Plan, Wildcards, footage_digest
from posvc.plan.models import Jobs, family_sources
from posvc.report.inputs import Entry, ReportJob, Run, TableJob, filled_sheet, gallery_clips
from posvc.settings.parse import pick
from posvc.settings.video import FlowSettings

# For each field of a Run, the rule whose output of that name it is.
MADE_BY = {
    "captions": "caption",
    "scores": "score",
    "tags": "measure_tags",
    "control": "measure_control",
    "trace": "trace",
}
Runs = Callable[[Wildcards], list[Run]]


@dataclass(frozen=True)
class ReportQuestions:
    plan: Plan

    def scoreboard_runs(self, job: Wildcards) -> list[Run]:
        dataset = self.plan(job)
        return [
            self._run(dataset, name, seed, split, ["scores"])
            for name in dataset.study.experiments
            for seed in range(dataset.settings.seeds)
            for split in dict.fromkeys(dataset.settings.splits)
        ]

    def scoreboard_settings(self, job: Wildcards) -> dict[str, object]:
        return {"runs": [f"{r.experiment} {r.seed} {r.split}" for r in self.scoreboard_runs(job)]}

    def table(self, job: Wildcards) -> TableJob:
        dataset, settings = self.plan(job), self.plan(job).settings
        table = pick(dataset.study.tables, job.table, "table", "the selection (tables=...)")
        reads = ["captions" if table.kind == "study" else table.kind]
        entries = tuple(Entry(tuple(self._seeds(dataset, row, reads))) for row in table.rows)
        sheet, corpus = filled_sheet(dataset.folder, job.table), self.references(dataset)
        filled = sheet if table.kind == "study" and sheet.exists() else None
        about = job.table, table, dataset.name, settings.format, settings.text
        return TableJob(*about, entries, corpus, dataset.folder, filled)

    def table_runs(self, job: Wildcards) -> list[Run]:
        return [run for entry in self.table(job).entries for run in entry.runs]

    def table_settings(self, job: Wildcards) -> dict[str, object]:
        table, settings = self.table(job), self.plan(job).settings
        return {
            "table": repr(table.settings),  # in which the order of the rows counts
            "of": [table.published_on, settings.table_split, settings.seeds],
            "text": table.text,
            "filled_sheet": table.filled and self.plan.fingerprints.content(table.filled),
        }

    def tables(self, job: Wildcards) -> Jobs:
        return [{"table": name} for name in self.plan(job).study.tables]

    def table_split(self, job: Wildcards) -> Jobs:
        return [{"split": self.plan(job).settings.table_split}]

    def references(self, dataset: Dataset) -> Path:
        where = {"dataset": dataset.name, "split": dataset.settings.table_split}
        return self.plan.outputs("references", **where)["corpus"]

    def gallery_videos(self, job: Wildcards) -> list[Video]:
        dataset = self.plan(job)
        clips = gallery_clips(dataset.clips(dataset.settings.table_split), dataset.settings.gallery)
        return dataset.with_content(dataset.contents.videos_of(clips))

    def gallery_flow(self, job: Wildcards) -> FlowSettings | None:
        return next((recipe.flow for recipe in self.plan(job).study.recipes if recipe.flow), None)

    def gallery_settings(self, job: Wildcards) -> dict[str, object]:
        return {"videos": footage_digest(self.gallery_videos(job)), "flow": self.gallery_flow(job)}

    def report_runs(self, job: Wildcards) -> list[Run]:
        """Per-word pictures are of one model a family: the main one, if it is selected."""
        dataset = self.plan(job)
        single = [e for e in dataset.study.experiments.values() if e.members == 1]
        preferred_last = [*reversed(single), *(e for e in single if e.name == e.family)]
        traced = {e.family: e.name for e in preferred_last if dataset.settings.gallery}.values()
        return [
            run if run.seed == 0 and name in traced else replace(run, trace=None)
            for name in dataset.study.experiments
            for run in self._seeds(dataset, name, ["captions", "scores", "trace"])
        ]

    def report(self, job: Wildcards) -> ReportJob:
        dataset, outputs = self.plan(job), self.plan.outputs
        families = {e.family: e.family_code for e in dataset.study.experiments.values()}
        settings = asdict(dataset.settings)
        for key in ("models", "training"):  # so that a new family leaves the report alone
            settings[key] = {name: settings[key][name] for name in families}
        tables = (outputs("table", dataset=dataset.name, **each) for each in self.tables(job))
        return ReportJob(
            dataset=dataset.name,
            runs=tuple(self.report_runs(job)),
            tables=tuple(table["data"] for table in tables),
            families=tuple(families.values()),
            clip_counts=dict(Counter(clip.split for clip in dataset.contents.clips)),
            corpus=self.references(dataset),
            tagged=outputs("tag", dataset=dataset.name)["tagged"],
            gallery=outputs("gallery", dataset=dataset.name)["gallery"],
            timings=(),  # known only once the jobs have run
            notes=tuple(dataset.contents.notes),
            settings=settings,
        )

    def report_settings(self, job: Wildcards) -> dict[str, object]:
        report, study = self.report(job), self.plan(job).study
        shown = {"experiments": list(study.experiments), "tables": list(study.tables)}
        return {"shown": shown, "notes": report.notes, "settings": report.settings}

    def report_code(self, job: Wildcards) -> dict[str, str]:
        experiments = self.plan(job).study.experiments.values()
        folders = {family_sources(e)[0].parent for e in experiments if not e.family_file}
        texts = [file for folder in folders for file in folder.glob("*.txt")]
        templates = (Path(__file__).parents[1] / "report" / "templates").iterdir()
        return self.plan(job).code("write_report", also=[*texts, *templates])

    def _seeds(self, dataset: Dataset, name: str, reads: Iterable[str]) -> list[Run]:
        split, seeds = dataset.settings.table_split, range(dataset.settings.seeds)
        return [self._run(dataset, name, seed, split, reads) for seed in seeds]

    def _run(
        self, dataset: Dataset, name: str, seed: int, split: Split, reads: Iterable[str]
    ) -> Run:
        where = {"dataset": dataset.name, "experiment": name, "seed": seed, "split": split}
        folder = self.plan.outputs("publish", **where)["model"]
        members = member_folders(folder, dataset.study.experiments[name].members)
        files = {kind: self.plan.outputs(MADE_BY[kind], **where)[kind] for kind in reads}
        return Run(name, seed, split, tuple(members), **files)


def having(field: str, runs: Runs) -> Callable[[Wildcards], Jobs]:
    """The wildcards of those runs whose file `field` the job reads."""
    return lambda job: [
        {"experiment": run.experiment, "seed": run.seed, "split": run.split}
        for run in runs(job)
        if getattr(run, field)
    ]
