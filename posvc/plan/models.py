"""What the rules for text, training and evaluation ask."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from posvc.datasets.clips import Clip
from posvc.files import digest
from posvc.plan.dataset import Dataset, Plan, TrainingRun, Wildcards
from posvc.plan.fingerprints import source_of, summarise_code
from posvc.report.inputs import gallery_clips
from posvc.settings.corpus import TaggerSettings
from posvc.settings.experiments import Experiment
from posvc.settings.parse import pick
from posvc.settings.tables import CustomMetric

Jobs = list[dict[str, Any]]  # the wildcards of other jobs, where they differ from the asking one's


@dataclass(frozen=True)
class TextQuestions:
    """A job with a `split` is about its references. One without is about train and val."""

    plan: Plan

    def clips(self, job: Wildcards) -> list[Clip]:
        return self.plan(job).clips(*_splits(job))

    def clip_ids(self, job: Wildcards) -> list[str]:
        return [clip.id for clip in self.clips(job)]

    def corpus_settings(self, job: Wildcards) -> dict[str, str]:
        return {
            f"{split} captions": self.plan(job).captions_digest(split) for split in _splits(job)
        }

    def tagger(self, job: Wildcards) -> TaggerSettings:
        return self.plan(job).settings.text.tagger

    def tagger_download(self, job: Wildcards) -> Jobs:
        return self.plan(job).download(self.tagger(job))

    def tag_settings(self, job: Wildcards) -> dict[str, object]:
        return {"tagger": self.plan(job).tagger_identity(self.tagger(job))}

    def vocabulary_settings(self, job: Wildcards) -> dict[str, int]:
        return {"min_count": self.plan(job).settings.text.min_count}

    def metrics(self, job: Wildcards) -> tuple[CustomMetric, ...]:
        return self.plan(job).settings.metrics

    def score_settings(self, job: Wildcards) -> dict[str, object]:
        content = self.plan.fingerprints.content
        return {"metrics": [(m.name, m.function, content(m.file)) for m in self.metrics(job)]}


@dataclass(frozen=True)
class TrainingQuestions:
    plan: Plan
    stage: str

    def run(self, job: Wildcards) -> TrainingRun:
        return pick(self.plan(job).runs, f"{self.stage}/{job.run}", "run", "the selection")

    def start(self, job: Wildcards) -> Jobs:
        start = self.run(job).start
        return [{"run": start.name}] if start else []

    def features(self, job: Wildcards) -> Jobs:
        return _features(self.plan(job), self.run(job).experiment)

    def settings(self, job: Wildcards) -> dict[str, object]:
        run = self.run(job)
        file = run.experiment.family_file
        return {
            "model": run.stage.model,
            "training": run.stage.training,
            "max_words": self.plan(job).settings.text.max_words,
            # The user's own code counts even with track_code off.
            "family_file": file and self.plan.fingerprints.cached(summarise_code, file)[0],
        }

    def recipe(self, job: Wildcards) -> dict[str, object]:
        run = self.run(job)
        return {
            "stage": self.stage,
            "family": run.experiment.family_code,
            "model": asdict(run.stage.model),  # as data, since its class may be in a user's file
            "training": run.stage.training,
            "provenance": {"dataset": job.dataset, "training": run.stage.training},
        }

    def code(self, job: Wildcards) -> dict[str, str]:
        return _family_code(self.plan(job), "train", self.run(job).experiment)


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

    def backbones(self, job: Wildcards) -> dict[str, object]:
        return {recipe.name: recipe.backbone for recipe in self.experiment(job).features}

    def features(self, job: Wildcards) -> Jobs:
        return _features(self.plan(job), self.experiment(job))

    def search(self, job: Wildcards) -> object:
        return self.experiment(job).search

    def judge(self, job: Wildcards) -> TaggerSettings:
        return self.plan(job).settings.judge

    def judge_download(self, job: Wildcards) -> Jobs:
        return self.plan(job).download(self.judge(job))

    def publish_settings(self, job: Wildcards) -> dict[str, object]:
        return {"search": self.search(job), "members": self.members(job)}

    def caption_settings(self, job: Wildcards) -> dict[str, object]:
        clips = [clip.id for clip in self.plan(job).clips(job.split)]
        return {"search": self.search(job), "clips": digest(clips)}

    def control_settings(self, job: Wildcards) -> dict[str, object]:
        return {
            "search": self.search(job),
            "judge": self.plan(job).tagger_identity(self.judge(job)),
        }

    def trace_settings(self, job: Wildcards) -> dict[str, object]:
        shown = gallery_clips(self.plan(job).clips(job.split), self.plan(job).settings.gallery)
        return {"search": self.search(job), "clips": [clip.id for clip in shown]}

    def code(self, script: str) -> Callable[[Wildcards], dict[str, str]]:
        return lambda job: _family_code(self.plan(job), script, self.experiment(job))


def family_sources(experiment: Experiment) -> list[Path]:
    if experiment.family_file:
        return [experiment.family_file]
    package = source_of(experiment.family_code)
    assert package
    return list(package.parent.rglob("*.py"))


def _family_code(dataset: Dataset, script: str, experiment: Experiment) -> dict[str, str]:
    return dataset.code(script, experiment.family, family_sources(experiment))


def _features(dataset: Dataset, experiment: Experiment) -> Jobs:
    return [{"variant": dataset.variants[recipe]} for recipe in experiment.features]


def _splits(job: Wildcards) -> tuple[str, ...]:
    return (job.split,) if job.get("split") else ("train", "val")
