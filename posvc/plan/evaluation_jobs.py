"""Jobs that run a trained model on a split, and score what it says."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from posvc.datasets.clips import Split
from posvc.plan import layout
from posvc.plan.downloads import fetch_tagger, tagger_identity
from posvc.plan.jobs import Job, JobList
from posvc.plan.model_jobs import PlannedModel
from posvc.plan.text_jobs import TextJobs
from posvc.settings.load import Study


@dataclass(frozen=True)
class EvaluationJobs:
    jobs: JobList
    study: Study
    text: TextJobs

    def captions(self, model: PlannedModel, split: Split) -> Job:
        arguments = {
            "models": model.folders,
            "corpus": self.text.corpus.output,
            "split": split,
            "search": model.experiment.search,
        }
        return self._run(
            "caption", "posvc.inference.captions:caption_split", model, split, arguments
        )

    def scores(self, model: PlannedModel, split: Split) -> Job:
        captions, corpus = self.captions(model, split), self.text.corpus
        output = layout.output("score", captions.wildcards)
        return self.jobs.add(
            "score",
            captions.wildcards,
            "posvc.metrics.scoring:score_file",
            {
                "predictions": captions.output,
                "corpus": corpus.output,
                "output": output,
                "metrics": self.study.settings.metrics,
            },
            reads=[captions, corpus],
        )

    def tags(self, model: PlannedModel, split: Split) -> Job:
        call = "posvc.inference.tag_accuracy:measure_tags"
        return self._run("measure_tags", call, model, split, self._with_tags(model, split))

    def control(self, model: PlannedModel, split: Split) -> Job:
        judge = self.study.settings.judge
        return self._run(
            "measure_control",
            "posvc.inference.control:evaluate_control",
            model,
            split,
            {**self._with_tags(model, split), "search": model.experiment.search},
            reads=fetch_tagger(self.jobs, judge),
            incidental={"judge": judge},
            content=tagger_identity(self.jobs, judge),
        )

    def trace(self, model: PlannedModel, split: Split, clips: Sequence[str]) -> Job:
        arguments = {"model": model.folders[0], "clips": clips, "search": model.experiment.search}
        return self._run("trace", "posvc.inference.traces:trace_clips", model, split, arguments)

    def _with_tags(self, model: PlannedModel, split: Split) -> dict[str, object]:
        corpus, tagged = self.text.corpus.output, self.text.tagged.output
        return {"model": model.folders[0], "corpus": corpus, "tagged": tagged, "split": split}

    def _run(
        self,
        rule: str,
        call: str,
        model: PlannedModel,
        split: Split,
        arguments: Mapping[str, object],
        *,
        reads: Sequence[Job] = (),
        incidental: Mapping[str, object] | None = None,
        content: object = None,
    ) -> Job:
        where = {**model.published.wildcards, "split": split}
        features = [index.output for index in model.indexes]
        return self.jobs.add(
            rule,
            where,
            call,
            {**arguments, "features": features, "output": layout.output(rule, where)},
            reads=[
                model.published,
                self.text.corpus,
                self.text.tagged,
                *model.indexes,
                *reads,
            ],
            incidental=incidental,
            content=content,
            variant=model.experiment.family,
            gpu=True,
        )
