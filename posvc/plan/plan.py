"""What the rules ask: which files a job reads, and what its script is given.

A method that takes `job`, which is Snakemake's wildcards, serves as an input function.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache, cached_property
from itertools import chain, takewhile
from pathlib import Path
from typing import Any

from snakemake.io import ancient, expand

from posvc.errors import PosvcError, plain_errors
from posvc.plan.dataset import Dataset
from posvc.plan.reports import Reports
from posvc.plan.results import Arguments, Result, key_of, settings_digest, with_needs
from posvc.plan.versions import script
from posvc.settings.corpus import TaggerSettings
from posvc.settings.learned import LearnedMetric
from posvc.settings.parse import pick
from posvc.settings.video import FeatureRecipe, FlowSettings

Job = Any
Download = FeatureRecipe | TaggerSettings | LearnedMetric
# An input that no rule makes. Snakemake then passes over the job, and leaves its files as they are.
DECLINED = "results/.posvc/no-job-is-needed-for-this-result"
KEPT = {"all": ("decode", "compute_flow"), "flow": ("compute_flow",), "features": ()}


class Plan:
    """`rules` and `workflow` are Snakemake's."""

    def __init__(self, datasets: dict[str, Dataset], rules: Any, workflow: Any) -> None:
        self.datasets, self._rules, self._workflow = datasets, rules, workflow
        self.views = cache(lambda name: Reports(datasets[name], self.outputs))
        self.stored = [result for dataset in datasets.values() for result in dataset.stored]
        self._named = {key_of("", result.wildcards): result for result in self.stored}
        self._by_file = {file: result for result in self.stored for file in result.files}
        self._readers: dict[Result, list[Result]] = defaultdict(list)
        for result in self.stored:
            for need in result.needs:
                self._readers[need].append(result)
        for name in ("outputs", "is_forced", "_sharing"):
            setattr(self, name, cache(getattr(self, name)))

    @plain_errors()
    def result(self, job: Job, rule: str = "") -> Result:
        """A stored result is known by its wildcards alone."""
        dataset = pick(self.datasets, job["dataset"], "dataset", "the selection (dataset=...)")
        found = self._named.get(key_of("", job)) or dataset.results.get(key_of(rule, job))
        if not found and not hasattr(Reports, rule):
            named = ", ".join(key_of(rule, job)[1:])
            raise PosvcError(f"The config selects no result with {named}. See `posvc list`.")
        where = {k: int(v) if k == "seed" else v for k, v in job.items() if k != "dataset"}
        return found or getattr(self.views(dataset.name), rule)(**where)

    def results_of(self, jobs: Iterable[Any]) -> list[Result]:
        """Of those of Snakemake's jobs that are ours."""
        known = {key: each for d in self.datasets.values() for key, each in d.results.items()}
        return [
            known[key] for job in jobs if (key := key_of(job.rule.name, job.wildcards)) in known
        ]

    def settings(self, rule: str = "") -> Callable[..., Arguments]:
        """Param: a script's arguments. To Snakemake they change only with what a view shows."""

        def arguments(job: Job) -> Arguments:
            result = self.result(job, rule)
            given = Arguments(result.arguments, versions=result.versions)
            given["anew"], given.counted = self.is_forced(result), result.shows
            return given

        # Snakemake records no function of `output`, so nothing here can rerun a stored result.
        return arguments if rule else lambda job, output: arguments(job)

    def selected(self, rule: str = "") -> Callable[[Job], list[str]]:
        """Input: the markers that bring this view, and all views behind the job, up to date."""

        def markers(job: Job) -> list[str]:
            *behind, own = with_needs([self.result(job, rule)])
            if self._has_other_triggers and self._is_finished(own):
                return [DECLINED]
            shown = ([self._marker(v), *self.files(v, "shown")] for v in behind if v.shows)
            files = list(chain.from_iterable(shown))
            return self._undated(job, files) if own.files else [*files, self._marker(own)]

        return markers

    def wanted(self, results: Collection[Result]) -> list[str]:
        """For a target. Snakemake misses a file only if a target names it, or a job that runs."""
        named = [r for r in with_needs(results) if r.shows or r.rule == "extract" or r in results]
        markers = [self._marker(view) for view in named if view.shows]
        return [*markers, *(file for result in named for file in self.files(result))]

    def files(self, result: Result, *names: str) -> list[str]:
        """Its outputs, or the named ones."""
        patterns = getattr(self._rules, result.rule).output
        return expand([patterns[name] for name in names] or list(patterns), **result.wildcards)

    def outputs(self, result: Result) -> dict[str, Path]:
        patterns = getattr(self._rules, result.rule).output.items()
        return {name: Path(str(pattern).format_map(result.wildcards)) for name, pattern in patterns}

    def is_forced(self, result: Result) -> bool:
        """Whether the user forces its job, or one that it follows."""
        own = {"*", getattr(self._rules, result.rule).rule.name, *map(str, result.files)}
        return bool(self._forced and (self._forced & own or any(map(self.is_forced, result.needs))))

    def frames(self, job: Job) -> list[str]:
        return self._source(job, "decode")

    def flow(self, job: Job) -> list[str]:
        return self._source(job, "compute_flow")

    def earlier_shards(self, job: Job) -> list[str]:
        """Shards of the datasets before this one, which will have some of its clips to copy."""
        before = set(takewhile(lambda name: name != job.dataset, self.datasets))
        found = (
            each for each in self._sharing(self.result(job)) if each.wildcards["dataset"] in before
        )
        made = (each for each in found if each.rule == "extract" or self._will_be_stored(each))
        return self._undated(job, (file for each in made for file in self.files(each)))

    def unless_forced(self, file: Path) -> list[str]:
        return [DECLINED] if self.is_forced(self._by_file[file]) else []

    def uses_gpu(self, job: Job) -> bool:
        if isinstance(made := self.result(job).arguments["made"], FlowSettings):
            return made.backend not in ("cpu", "opencv") and not made.median
        return made.frames is not None

    def shards(self, job: Job) -> list[str]:
        """Their dates count, so that whoever reads the index waits for a shard that is remade."""
        return [f for shard in self.result(job, "index_features").needs for f in self.files(shard)]

    def features(self, job: Job) -> list[str]:
        return self._read(job, self.result(job, "caption").needs, "index_features", "index")

    def corpus(self, job: Job) -> list[str]:
        corpus = self.datasets[job.dataset].corpus(job.get("split", ""))
        return self._read(job, [corpus], "", "corpus")

    def tagged(self, job: Job) -> list[str]:
        return self._read(job, [self.datasets[job.dataset].tags(job.get("split", ""))])

    def vocabulary(self, job: Job) -> list[str]:
        return self._read(job, [self.datasets[job.dataset].vocabulary()], "", "vocabulary")

    def runs(self, job: Job) -> list[str]:
        """The files of the stage before a run, or of the last runs of an experiment."""
        return self._read(job, self.result(job, "publish").needs, "train_")

    def gathered(self, rule: str) -> Callable[[Job], list[str]]:
        """Input: all files of the results that a table or a page gathers."""
        return lambda job: self._read(job, self.result(job, rule).needs)

    def needed(self, rule: str, made_by: str, output: str) -> Callable[[Job], list[str]]:
        """Input: one output of the rule `made_by`, if the job needs a result of that rule."""
        return lambda job: self._read(job, self.result(job, rule).needs, made_by, output)

    def downloaded(self, rule: str = "") -> Callable[[Job], list[str]]:
        """Input: the receipts for the job's weights or tagger."""

        def receipts(job: Job) -> list[str]:
            given = self.result(job, rule).arguments
            needed = given.get("learned", [given.get("tagger") or given.get("made")])
            names = [n for each in needed for n in download_names(self.datasets[job.dataset], each)]
            return self._undated(job, expand(self._rules.fetch.output.receipt, download=names))

        return receipts

    @cached_property
    def downloads(self) -> dict[str, Download]:
        found: dict[str, Download] = {}
        for d in self.datasets.values():
            wanted: list[Download] = [*d.study.recipes, *d.study.taggers, *d.settings.learned]
            found |= {name: each for each in wanted for name in download_names(d, each)}
        return found

    def _read(self, job: Job, results: Iterable[Result], rule: str = "", *names: str) -> list[str]:
        """Dates count only below what the user forces."""
        read = []
        for result in (each for each in results if each.rule.startswith(rule)):
            files = self.files(result, *names)
            read += files if self.is_forced(result) else self._undated(job, files)
        return read

    def _undated(self, job: Job, files: Iterable[str]) -> list[str]:
        """A finished job drops missing inputs, whose remaking would rerun it despite `ancient`."""
        own = self._named.get(key_of("", job))
        finished = own and self._is_finished(own)
        return [ancient(file) for file in files if not finished or Path(file).exists()]

    def _source(self, job: Job, rule: str) -> list[str]:
        """Nothing, if the job works from the videos: its source is not kept, or was deleted."""
        sources = (need for need in self.result(job).needs if need.rule == rule)
        return self._read(
            job, [each for each in sources if each.exists() or self._will_be_stored(each)]
        )

    def _will_be_stored(self, source: Result) -> bool:
        """Frames or flow that are kept, unless they were deleted after they had been used."""
        alike = {source, *self._sharing(source)}
        readers = (reader for each in alike for reader in self._readers[each])
        deleted = not any(map(_has_shards, alike)) and any(map(_has_shards, readers))
        kept = source.rule in KEPT[self.datasets[source.wildcards["dataset"]].keep()]
        return kept and self._workflow.is_main_process and (self.is_forced(source) or not deleted)

    def _sharing(self, shard: Result) -> list[Result]:
        """Other datasets' shards of its kind, that have some of its videos."""
        others = [d for d in self.datasets.values() if d.name != shard.wildcards["dataset"]]
        mine = {video.content for video in shard.arguments["videos"] if others} - {None}
        alike = (each for d in others for each in d.stored if each.identity == shard.identity)
        return [each for each in alike if any(v.content in mine for v in each.arguments["videos"])]

    @cached_property
    def _forced(self) -> set[str]:
        """Rules and files. A job on a cluster is not given these options, only our environment."""
        if self._workflow.is_main_process:
            options = self._workflow.dag_settings
            named = [*options.forcerun, *(options.targets if options.forcetargets else ())]
            os.environ["POSVC_FORCED"] = "*" if options.forceall else "\n".join(map(str, named))
        return set(os.environ.get("POSVC_FORCED", "").splitlines())

    def _is_finished(self, result: Result) -> bool:
        return result.exists() and not self.is_forced(result)

    @cached_property
    def _has_other_triggers(self) -> bool:
        """Than our profile's, as in a module. A reinstall must then not look like new scripts."""
        options = self._workflow.dag_settings
        others = {trigger.name for trigger in options.rerun_triggers} - {"MTIME", "PARAMS"}
        for file in script("*").parent.glob("*.py") if others else ():
            with suppress(OSError):
                os.utime(file, (1, 1))
        return bool(others or options.force_incomplete)

    def _marker(self, view: Result) -> str:
        place = self.outputs(view)["shown"].parent.as_posix().rpartition("/.selected/")[2]
        where = {"dataset": view.wildcards["dataset"], "identity": view.shows["identity"]}
        return expand(self._rules.select.output.marker, view=place, **where)[0]


def download_names(dataset: Dataset, needed: Download) -> list[str]:
    if isinstance(needed, FeatureRecipe):
        digest = settings_digest([needed.backbone, dataset.backbone_files(needed).values()], 8)
        return [f"{needed.name}-{digest}"] if needed.frames else []
    name = needed.name if isinstance(needed, LearnedMetric) else needed.type
    return [] if name == "textblob" else [f"{name}-{settings_digest(dataset.pinned(needed), 8)}"]


def _has_shards(shard: Result) -> bool:
    return any(shard.files[0].parent.glob("*.h5"))
