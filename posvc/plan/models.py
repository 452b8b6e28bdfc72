"""What the rules for text, training and evaluation ask. Each method takes a job's wildcards."""

from collections.abc import Callable
from dataclasses import asdict, dataclass

from posvc.datasets.clips import Clip
from posvc.plan.dataset import Jobs, Plan, TrainingRun, Wildcards
from posvc.plan.fingerprints import summarise_code
from posvc.settings.experiments import Experiment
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
        selected = self.plan(job).study.experiments
        return pick(selected, job.experiment, "experiment", "the selection (experiments=...)")

    def members(self, job: Wildcards) -> Jobs:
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
