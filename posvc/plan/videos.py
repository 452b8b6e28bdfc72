"""What the rules of the video stages ask."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from posvc.datasets.clips import Video
from posvc.plan.dataset import Plan, Wildcards, footage_digest
from posvc.plan.fingerprints import source_of
from posvc.plan.freshness import Freshness
from posvc.settings.video import FeatureRecipe, FlowSettings


@dataclass(frozen=True)
class VideoQuestions:
    """Each method takes a job's wildcards."""

    plan: Plan
    freshness: Freshness

    def shards(self, job: Wildcards) -> list[dict[str, str]]:
        return [{"shard": shard} for shard in self.plan(job).shards]

    def shard(self, job: Wildcards) -> list[Video]:
        return self._footage(job)[0]

    def _footage(self, job: Wildcards) -> tuple[list[Video], str]:
        dataset = self.plan(job)
        if _rule_of(self.variant(job)) == "extract" and not self.variant(job).frames:
            videos = dataset.shards[job.shard]  # Imported features need only the clips' names.
            return videos, footage_digest(videos)
        return dataset.footage(job.shard)

    def variant(self, job: Wildcards) -> Any:
        """The frame request, flow settings or feature recipe that the job's folder is named for."""
        return self.plan(job).variant(job.variant)

    def rendered(self, job: Wildcards) -> list[dict[str, str]]:
        return [{}] if self.plan(job).is_demo else []

    def weights(self, job: Wildcards) -> list[dict[str, str]]:
        return self.plan(job).download(self.variant(job))

    def shard_settings(self, job: Wildcards) -> dict[str, object]:
        """Videos are not inputs but count by content, so touching or moving one reruns nothing."""
        made, dataset = self.variant(job), self.plan(job)
        files = dataset.backbone_files(made) if isinstance(made, FeatureRecipe) else None
        return {_rule_of(made): made, "backbone_files": files, "videos": self._footage(job)[1]}

    def extract_code(self, job: Wildcards) -> dict[str, str]:
        recipe = self.variant(job)
        source, reads = source_of(recipe.backbone.module), recipe.backbone.inputs
        assert source
        unused = ["extraction.imported"] if recipe.flow else ["extraction.imported", "flow"]
        return self.plan(job).code("extract", f"{recipe.backbone.type} {reads}", [source], unused)

    def backend_choice(self, job: Wildcards) -> Path:
        dataset = self.plan(job)
        folder = dataset.variants.get(dataset.settings.flow, "")
        return dataset.folder / "flow" / folder / "backend.json"

    def uses_gpu(self, job: Wildcards) -> bool:
        made = self.variant(job)
        if isinstance(made, FlowSettings):
            return made.backend not in ("cpu", "opencv") and not made.median
        return made.frames is not None

    def stored_source(self, job: Wildcards, rule: str) -> tuple[str, bool] | None:
        """The variant of `rule` whose shard the job reads, and whether to overlook its date.

        None means that the job works from the videos, in memory. Frames and flow may be deleted,
        remade or no longer kept at any time, and none of that must rerun what was made from them.
        """
        dataset, made = self.plan(job), self.variant(job)
        own, source = _rule_of(made), _source_of(made)
        if source is None or _rule_of(source) != rule:
            return None
        variant, kind = dataset.variants[source], "frames" if rule == "decode" else "flow"
        where = {"dataset": job.dataset, "shard": job.shard}
        stored = self.plan.outputs(rule, variant=variant, **where)[kind]
        result = _first(self.plan.outputs(own, variant=job.variant, **where))
        if result.exists() and self.freshness.is_current(own, job) and not self.freshness.force_all:
            stamp = self.freshness.stamp(own, job)
            if not (kind in stamp["inputs"] if stamp else stored.exists()):
                return None
            return variant, stored.exists() and stored.stat().st_mtime > result.stat().st_mtime
        if dataset.settings.keep not in {"frames": ("all",), "flow": ("all", "flow")}[kind]:
            return None
        if stored.exists() or self.freshness.force_all:
            return variant, False
        readers = (
            self.plan.outputs(_rule_of(reader), variant=name, **where)
            for reader, name in dataset.variants.items()
            if _source_of(reader) == source
        )
        interrupted = stored.with_name(f".old-{job.shard}").exists()
        deleted = not interrupted and any(_first(outputs).exists() for outputs in readers)
        return None if deleted or not self.freshness.leading else (variant, False)

    def index_must_stop(self, job: Wildcards) -> bool:
        """`bad_videos` matters to a finished index only if it skipped clips that now stop it."""
        index = self.plan.outputs("index_features", **dict(job.items()))["index"]
        try:
            skipped = self.plan.fingerprints.cached(has_failures, index)
        except (OSError, ValueError):
            return index.exists()
        return skipped and self.plan(job).settings.bad_videos == "stop"

    def all_shards(self, kind: type) -> list[dict[str, str]]:
        """The wildcards of every selected shard of frames, of flow or of features."""
        return [
            {"dataset": dataset.name, "variant": variant, "shard": shard}
            for dataset in self.plan.datasets.values()
            for made, variant in dataset.variants.items()
            for shard in dataset.shards
            if isinstance(made, kind)
        ]


def has_failures(index: Path) -> bool:
    return bool(json.loads(index.read_bytes()).get("failures"))


def _rule_of(made: object) -> str:
    return {FeatureRecipe: "extract", FlowSettings: "compute_flow"}.get(type(made), "decode")


def _source_of(made: Any) -> Any:
    return getattr(made, "flow", None) or getattr(made, "frames", None)


def _first(outputs: dict[str, Path]) -> Path:
    return next(iter(outputs.values()))
