"""What the rules of the video stages ask. Each method takes a job's wildcards."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from posvc.datasets.clips import Video
from posvc.plan.dataset import Jobs, Plan, Wildcards
from posvc.plan.fingerprints import sources_of
from posvc.plan.stamps import Stamps
from posvc.settings.video import FeatureRecipe, FlowSettings, FrameRequest

# For each kind of settings: the rule that follows them, and the name of its first output.
MADE_BY: dict[type, tuple[str, str]] = {
    FrameRequest: ("decode", "frames"),
    FlowSettings: ("compute_flow", "flow"),
    FeatureRecipe: ("extract", "sequences"),
}
KEPT = {"all": ("frames", "flow"), "flow": ("flow",), "features": ()}


@dataclass(frozen=True)
class VideoQuestions:
    plan: Plan
    stamps: Stamps

    def shards(self, job: Wildcards) -> Jobs:
        return [{"shard": shard} for shard in self.plan(job).shards]

    def variant(self, job: Wildcards) -> Any:
        """The frame request, flow settings or feature recipe that the job's folder is named for."""
        return self.plan(job).variant(job.variant)

    def shard(self, job: Wildcards) -> list[Video]:
        return self._footage(job)[0]

    def contents(self, job: Wildcards) -> str:
        """Videos are not inputs but count by content, so touching or moving one reruns nothing."""
        return self._footage(job)[1]

    def extract_code(self, job: Wildcards) -> dict[str, str]:
        backbone = self.variant(job).backbone
        unused = ["extraction.imported", *([] if backbone.inputs == "flow" else ["flow"])]
        kind = f"{backbone.type} {backbone.inputs}"
        return self.plan(job).code("extract", kind, sources_of(backbone.module), unused)

    def backend_choice(self, job: Wildcards) -> Path:
        made = self.variant(job)
        variant = self.plan(job).variants.get(getattr(made, "flow", made), "")
        return self.plan(job).folder / "flow" / variant / "backend.json"

    def uses_gpu(self, job: Wildcards) -> bool:
        if isinstance(made := self.variant(job), FlowSettings):
            return made.backend not in ("cpu", "opencv") and not made.median
        return made.frames is not None

    def stored_source(self, job: Wildcards, kind: str) -> tuple[str, bool] | None:
        """The variant of "frames" or "flow" that the job reads, and whether to overlook its date.

        None means that the job works from the videos, in memory. Frames and flow may be deleted,
        remade or no longer kept at any time, and none of that must rerun what was made from them.
        """
        dataset, made, workflow = self.plan(job), self.variant(job), self.stamps.workflow
        source, rule = _source_of(made), MADE_BY[type(made)][0]
        if source is None or MADE_BY[type(source)][1] != kind:
            return None
        variant, forced = dataset.variants[source], workflow.dag_settings.forceall
        stored, result = self._file(source, job), self._file(made, job)
        # A finished job keeps its inputs, or Snakemake would rerun it. Flow may be gone for good.
        if (
            (result.exists() or rule != "extract")
            and not forced
            and self.stamps.is_current(rule, job)
        ):
            stamp = self.stamps.read(rule, job)
            if not (kind in stamp["inputs"] if stamp else stored.exists()):
                return None
            made_at = result.stat().st_mtime if result.exists() else 0
            newer = stored.exists() and stored.stat().st_mtime > made_at
            return variant, newer and not self.is_forced(kind)
        if kind not in KEPT[dataset.settings.keep]:
            return None
        readers = (self._file(each, job) for each in dataset.variants if _source_of(each) == source)
        interrupted = stored.with_name(f".old-{job.shard}").exists()
        deleted = not (forced or interrupted) and any(map(Path.exists, readers))
        will_be_made = workflow.is_main_process and not deleted
        return (variant, False) if stored.exists() or will_be_made else None

    def is_forced(self, store: str, folder: str = "\0") -> bool:
        """Whether the user forces the rule for a store, one before it, or a file in `folder`."""
        options = self.stamps.workflow.dag_settings
        rules = ("decode", "compute_flow", "extract")[
            : ("frames", "flow", "features").index(store) + 1
        ]
        named = map(str, options.forcerun)  # A module's rules have a prefix.
        return bool(options.forceall) or any(n.endswith(rules) or folder in n for n in named)

    def index_must_stop(self, job: Wildcards) -> bool:
        """`bad_videos` matters to a finished index only if it skipped clips that now stop it."""
        index = self.plan.outputs("index_features", job)["index"]
        try:
            skipped = self.plan.fingerprints.cached(has_failures, index)
        except (OSError, ValueError):
            return index.exists()
        return skipped and self.plan(job).settings.bad_videos == "stop"

    def _file(self, made: Any, job: Wildcards) -> Path:
        rule, output = MADE_BY[type(made)]
        return self.plan.outputs(rule, job, variant=self.plan(job).variants[made])[output]

    def _footage(self, job: Wildcards) -> tuple[list[Video], str]:
        imported = getattr(self.variant(job), "frames", True) is None
        return self.plan(job).footage(job.shard, not imported)


def has_failures(index: Path) -> bool:
    return bool(json.loads(index.read_bytes()).get("failures"))


def _source_of(made: Any) -> Any:
    return getattr(made, "flow", None) or getattr(made, "frames", None)
