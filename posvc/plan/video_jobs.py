"""Jobs from videos to feature sets: one per shard and stage."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from posvc.datasets.contents import Contents
from posvc.files import digest
from posvc.plan import layout
from posvc.plan.clips import shard_videos
from posvc.plan.downloads import fetch_weights
from posvc.plan.jobs import Job, JobList, settings_digest
from posvc.settings.load import Study
from posvc.settings.video import FeatureRecipe, FlowSettings, FrameRequest

Shards = dict[str, Job]


class VideoJobs:
    """Frames and flow that are not kept are planned all the same.

    Their jobs do not run, since the next stage then computes them in memory, but their keys
    count. So `keep` can change at any time without a rerun.
    """

    def __init__(self, jobs: JobList, study: Study, contents: Contents) -> None:
        self._jobs = jobs
        self._name = study.name
        self._settings = study.settings
        self._shards = shard_videos(contents.videos, study.settings.shards)
        self._planned: dict[object, Shards] = {}
        self._feature_sets: dict[FeatureRecipe, Job] = {}

    @cached_property
    def rendering(self) -> list[Job]:
        """The job that makes the demo's videos; none for any other dataset."""
        if self._settings.format != "demo":
            return []
        where = {"dataset": self._name}
        arguments = {"source": self._settings.source, "folder": layout.output("render_demo", where)}
        call = "posvc.datasets.demo_render:render_demo"
        return [self._jobs.add("render_demo", where, call, arguments)]

    @cached_property
    def _footage(self) -> dict[str, str]:
        """A digest of each shard's files. The demo's may not exist yet: its recipe counts."""
        if self.rendering:
            return dict.fromkeys(self._shards, "")
        content = self._jobs.files.content
        return {
            name: digest([video.path and content(video.path) for video in shard.videos], 24)
            for name, shard in self._shards.items()
        }

    def features(self, recipe: FeatureRecipe) -> Job:
        """The job that indexes a feature set."""
        if recipe not in self._feature_sets:
            own = [*recipe.backbone.local_files, *filter(None, [recipe.backbone.path])]
            files = [self._jobs.files.content(path) for path in own]
            # Imported features are known by their name: correcting their file replaces them.
            identity = [recipe, files if recipe.frames else None]
            variant = f"{recipe.name}-{settings_digest(identity)}"
            shards = [self._extract(recipe, variant, shard, files) for shard in self._shards]
            self._feature_sets[recipe] = self._index(recipe, variant, shards)
        return self._feature_sets[recipe]

    def _frames(self, request: FrameRequest) -> Shards:
        if request not in self._planned:
            amount = f"{request.fps:g}fps" if request.fps else f"{request.count}stills"
            variant = f"{request.colour}-{amount}-{request.short_side}px-{settings_digest(request)}"
            self._planned[request] = {s: self._decode(request, variant, s) for s in self._shards}
        return self._planned[request]

    def _flow(self, flow: FlowSettings) -> Shards:
        if flow not in self._planned:
            self._planned[flow] = {shard: self._compute_flow(flow, shard) for shard in self._shards}
        return self._planned[flow]

    def _decode(self, request: FrameRequest, variant: str, shard: str) -> Job:
        where = self._where(variant, shard)
        return self._jobs.add(
            "decode",
            where,
            "posvc.extraction.frames:decode_shard",
            {"request": request, "output": layout.output("decode", where)},
            reads=self.rendering,
            incidental={"videos": self._shards[shard].as_data},
            content=[self._shards[shard].identity, self._footage[shard]],
        )

    def _compute_flow(self, flow: FlowSettings, shard: str) -> Job:
        where = self._where(_flow_variant(flow), shard)
        frames = self._frames(flow.frames)[shard]
        stored = self._settings.keep == "all"
        job = self._jobs.add(
            "compute_flow",
            where,
            "posvc.extraction.flow:flow_shard",
            {
                "settings": flow,
                "frames": frames.output if stored else None,
                "output": layout.output("compute_flow", where),
                "backend_choice": self._backend_choice(flow),
            },
            repeats=[frames],
            incidental={"videos": self._shards[shard].as_data},
            gpu=flow.backend not in ("cpu", "opencv") and not flow.median,
        )
        return self._fed(job, frames if stored else None)

    def _extract(self, recipe: FeatureRecipe, variant: str, shard: str, files: list[str]) -> Job:
        where = self._where(variant, shard)
        sequences, maps = layout.outputs("extract", where)
        source, stored = self._source(recipe, shard)
        job = self._jobs.add(
            "extract",
            where,
            "posvc.extraction.features:feature_shard",
            {
                "recipe": recipe,
                "source": stored and stored.output,
                "sequences": sequences,
                "maps": maps,
                "backend_choice": self._backend_choice(self._settings.flow),
                "precision_choice": sequences.with_name("precision.json"),
            },
            reads=fetch_weights(self._jobs, recipe),
            repeats=[source] if source else [],
            incidental={"videos": self._shards[shard].as_data},
            content=[self._shards[shard].identity, files],
            variant=recipe.backbone.type,
            gpu=source is not None,
        )
        return self._fed(job, stored) if source else job

    def _source(self, recipe: FeatureRecipe, shard: str) -> tuple[Job | None, Job | None]:
        """The job whose result a backbone reads, and the same again if that result is kept."""
        if recipe.flow:
            flow = self._flow(recipe.flow)[shard]
            return flow, flow if self._settings.keep != "features" else None
        frames = self._frames(recipe.frames)[shard] if recipe.frames else None
        return frames, frames if self._settings.keep == "all" else None

    def _fed(self, job: Job, stored: Job | None) -> Job:
        """Give `job` its input: a stored shard, or else the videos.

        A finished job takes none if that shard has been deleted or made again since. Otherwise
        Snakemake would rerun it whenever another backbone needed the same frames.
        """
        if stored and job.ticket.is_finished and not _older(stored.output, job.output):
            return job
        inputs = [source.output for source in ([stored] if stored else self.rendering)]
        return self._jobs.replace(replace(job, inputs=(*job.inputs, *inputs)))

    def _index(self, recipe: FeatureRecipe, variant: str, shards: Sequence[Job]) -> Job:
        where = {"dataset": self._name, "variant": variant}
        skip_bad = self._settings.bad_videos == "skip"
        job = self._jobs.add(
            "index_features",
            where,
            "posvc.extraction.index:index_features",
            {
                "recipe": recipe,
                "sequences": [job.outputs[0] for job in shards],
                "maps": [job.outputs[1] for job in shards],
                "output": layout.output("index_features", where),
            },
            reads=shards,
            incidental={"skip_bad": skip_bad},
        )
        # The setting matters to a finished index only if it skipped clips that now must stop it.
        if not skip_bad and job.output.exists() and self._jobs.files.get(job.output, _has_failures):
            job.ticket.void()
        return job

    def _where(self, variant: str, shard: str) -> dict[str, str]:
        return {"dataset": self._name, "variant": variant, "shard": shard}

    def _backend_choice(self, flow: FlowSettings) -> Path:
        shard = layout.output("compute_flow", self._where(_flow_variant(flow), ""))
        return shard.with_name("backend.json")


def _flow_variant(flow: FlowSettings) -> str:
    return f"tvl1-{flow.fps:g}fps-{flow.short_side}px-{settings_digest(flow)}"


def _has_failures(index: Path) -> bool:
    return bool(json.loads(index.read_bytes()).get("failures"))


def _older(source: Path, result: Path) -> bool:
    """Whether `result` may have been made from `source` as it is now, or is yet to be made."""
    if not result.exists():
        return True
    return source.exists() and source.stat().st_mtime <= result.stat().st_mtime
