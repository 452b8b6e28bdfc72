"""What the rules for text, training and evaluation ask. Each method takes a job's wildcards."""

import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from posvc.datasets.clips import Clip, Listing
from posvc.plan.dataset import Jobs, Plan, TrainingRun, Wildcards
from posvc.plan.fingerprints import summarise_code
from posvc.settings.experiments import Experiment, Predictions
from posvc.settings.load import NAME
from posvc.settings.parse import pick


@dataclass(frozen=True)
class TextQuestions:
    plan: Plan

    def splits(self, job: Wildcards) -> tuple[str, ...]:
        """A job with a `split` is about its references. Training reads train and val."""
        return (job.split,) if job.get("split") else ("train", "val")

    def clips(self, job: Wildcards) -> list[Clip]:
        return self.plan(job).clips(*self.splits(job))

    def captions(self, job: Wildcards) -> dict[str, str]:
        return {split: self.plan(job).captions_digest(split) for split in self.splits(job)}


@dataclass(frozen=True)
class TrainingQuestions:
    plan: Plan
    stage: str

    def run(self, job: Wildcards) -> TrainingRun:
        return pick(self.plan(job).runs, f"{self.stage}/{job.run}", "run", "the selection")

    def start(self, job: Wildcards) -> Jobs:
        return [{"run": start.name}] if (start := self.run(job).start) else []

    def start_from(self, job: Wildcards) -> Path | None:
        """The run's name holds a digest of this folder."""
        return source.folder if (source := self.run(job).experiment.source) else None

    def features(self, job: Wildcards) -> Jobs:
        return self.plan(job).features_of(self.run(job).experiment)

    def recipe(self, job: Wildcards) -> dict[str, object]:
        """The model's settings go as data, since their class may be in a user's file."""
        stage = self.run(job).stage
        return {"stage": stage.name, "model": asdict(stage.model), "training": stage.training}

    def family(self, job: Wildcards) -> str:
        return self.run(job).experiment.family_code

    def own_family(self, job: Wildcards) -> str | None:
        """A digest of the user's own code, which counts even with `track_code` off."""
        file = self.run(job).experiment.family_file
        return self.plan.fingerprints.cached(summarise_code, file)[0] if file else None

    def code(self, job: Wildcards) -> dict[str, str]:
        return self.plan(job).family_code("train", self.run(job).experiment)


@dataclass(frozen=True)
class ModelQuestions:
    """About one seed of an experiment: a single run, or the members of an ensemble."""

    plan: Plan

    def experiment(self, job: Wildcards) -> Experiment:
        selected = self.plan(job).study.models
        return pick(selected, job.experiment, "experiment", "the selection (experiments=...)")

    def finished_runs(self, job: Wildcards) -> tuple[Path, ...]:
        """Those of the model folder that the experiment is, if it trains none."""
        experiment = self.experiment(job)
        return experiment.source.runs if experiment.source and experiment.is_finished else ()

    def source_digest(self, job: Wildcards) -> str | None:
        return self.plan(job).source_digest(self.experiment(job))

    def members(self, job: Wildcards) -> Jobs:
        if self.experiment(job).is_finished:
            return []
        count, run = self.experiment(job).members, self.plan(job).last_run(self.experiment(job))
        seeds = range(int(job.seed) * count, (int(job.seed) + 1) * count)
        return [{"stage": run.stage.name, "run": run.name, "seed": seed} for seed in seeds]

    def members_of(self, stage: str) -> Callable[[Wildcards], Jobs]:
        return lambda job: [member for member in self.members(job) if member["stage"] == stage]

    def features(self, job: Wildcards) -> Jobs:
        return self.plan(job).features_of(self.experiment(job))

    def search(self, job: Wildcards) -> object:
        return self.experiment(job).search

    def code(self, script: str) -> Callable[[Wildcards], dict[str, str]]:
        return lambda job: self.plan(job).family_code(script, self.experiment(job))


@dataclass(frozen=True)
class PredictionQuestions:
    """About the experiments that are somebody else's captions."""

    plan: Plan

    @property
    def names(self) -> str:
        """A pattern for their names. Two rules write captions, and each takes its own."""
        studies = (dataset.study for dataset in self.plan.datasets.values())
        names = {name for study in studies for name in study.experiments.keys() - study.models}
        return f"(?:{'|'.join(map(re.escape, sorted(names))) or '(?!)'})"

    @property
    def other_names(self) -> str:
        return f"(?!{self.names}/){NAME}"

    def file(self, job: Wildcards) -> Path:
        selected = self.plan(job).study.experiments
        experiment = pick(selected, job.experiment, "experiment", "the selection (experiments=...)")
        assert isinstance(experiment, Predictions)
        return pick(experiment.files, job.split, "split", f"the predictions of {job.experiment}")

    def content(self, job: Wildcards) -> str:
        return self.plan.fingerprints.content(self.file(job))

    def listing(self, job: Wildcards) -> Listing:
        return self.plan(job).contents.listing
