"""Jobs that train models. A run is named by its settings, so equal runs are one run."""

from dataclasses import dataclass
from pathlib import Path

from posvc.model_folder import member_folders
from posvc.plan import layout
from posvc.plan.jobs import Job, JobList, settings_digest
from posvc.plan.text_jobs import TextJobs
from posvc.plan.video_jobs import VideoJobs
from posvc.settings.experiments import Experiment, StageSettings
from posvc.settings.load import Study


@dataclass(frozen=True)
class PlannedModel:
    """One seed of an experiment."""

    experiment: Experiment
    seed: int
    published: Job
    indexes: list[Job]

    @property
    def folders(self) -> list[Path]:
        return member_folders(self.published.output, self.experiment.members)


@dataclass(frozen=True)
class ModelJobs:
    jobs: JobList
    study: Study
    videos: VideoJobs
    text: TextJobs

    def model(self, experiment: Experiment, seed: int) -> PlannedModel:
        first = seed * experiment.members
        runs = [self._stages(experiment, s) for s in range(first, first + experiment.members)]
        where = {"dataset": self.study.name, "experiment": experiment.name, "seed": seed}
        published = self.jobs.add(
            "publish",
            where,
            "posvc.model_folder:publish",
            {
                "members": [run.outputs for run in runs],
                "search": experiment.search,
                "folder": layout.output("publish", where),
            },
            incidental={"backbones": {each.name: each.backbone for each in experiment.features}},
            reads=runs,
        )
        return PlannedModel(experiment, seed, published, self._indexes(experiment))

    def _indexes(self, experiment: Experiment) -> list[Job]:
        return [self.videos.features(recipe) for recipe in experiment.features]

    def _stages(self, experiment: Experiment, seed: int) -> Job:
        run = self._train(experiment.stages[0], experiment, seed, None)
        for stage in experiment.stages[1:]:
            run = self._train(stage, experiment, seed, run)
        return run

    def _train(
        self, step: StageSettings, experiment: Experiment, seed: int, start: Job | None
    ) -> Job:
        stage, model, training = step.name, step.model, step.training
        rule, text = f"train_{stage}", self.text
        feature_jobs = self._indexes(experiment)
        indexes = [job.output for job in feature_jobs]
        settings = [model, training, [index.parent.name for index in indexes]]
        earlier = start and start.wildcards["run"]
        run = f"{experiment.family}-{settings_digest([settings, earlier])}"
        where = {"dataset": self.study.name, "run": run, "seed": seed}
        folder = layout.output(rule, where).parent
        return self.jobs.add(
            rule,
            where,
            "posvc.training.run:train",
            {
                "stage": stage,
                "family": experiment.family_code,
                "model": model,
                "training": training,
                "seed": seed,
                "max_words": self.study.settings.text.max_words,
                "corpus": text.corpus.output,
                "tagged": text.tagged.output,
                "vocabulary": text.vocabulary.output,
                "features": indexes,
                "start": start and start.output.parent,
                "output": folder,
                "scratch": folder,
            },
            incidental={"provenance": {"dataset": self.study.name, "training": training}},
            reads=[text.corpus, text.tagged, text.vocabulary, *feature_jobs]
            + ([start] if start else []),
            content=run,
            variant=experiment.family,
            gpu=True,
        )
