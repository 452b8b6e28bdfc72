"""Recognising the work of the first release, which left a key for each job in place of a stamp.

With `track_code: false`, a job is done if today's settings and files give the key that it left.
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

from posvc.datasets.corpus import read_corpus
from posvc.errors import PosvcError
from posvc.files import digest, read_versioned
from posvc.plan.dataset import Dataset, Plan, Wildcards
from posvc.plan.fingerprints import settings_digest
from posvc.settings.load import FIRST_RELEASE_CODE


class FirstRelease:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._key = cache(self._work_out)

    def finished(self, rule: str, job: Wildcards) -> bool:
        if self._plan.config.track_code or not self._code:
            return False
        where = tuple(
            job.get(name) for name in ("variant", "shard", "run", "seed") if job.get(name)
        )
        left = _left(rule, job.dataset, *where)
        return bool(left) and left == self._key(self._plan(job), rule, *where)

    @cached_property
    def _code(self) -> dict[str, str]:
        with suppress(PosvcError):
            return dict(read_versioned(FIRST_RELEASE_CODE, "code", 1)["stages"])
        return {}

    def _digest(self, rule: str, arguments: object, reads: Iterable[str], content: Any) -> str:
        parts = [rule.split()[0], arguments, sorted(set(reads)), content, self._code.get(rule)]
        return settings_digest(parts, 16)

    def _work_out(self, dataset: Dataset, rule: str, *where: str) -> str:
        def key(rule: str, *where: str) -> str:
            return self._key(dataset, rule, *where)

        def fetched(needed: Any) -> list[str]:
            return [self._digest("fetch", {}, [], j["download"]) for j in dataset.download(needed)]

        text = dataset.settings.text
        match rule, where:
            case "render_demo", ():
                source = {"format": "demo", "clips": dataset.settings.clips}
                return self._digest(rule, {"source": source}, [], None)
            case "decode", (variant, shard):
                videos, _ = dataset.footage(shard, True)
                files = "" if dataset.is_demo else digest([video.content for video in videos], 24)
                reads = [key("render_demo")] if dataset.is_demo else []
                arguments = {"request": dataset.variant(variant)}
                return self._digest(rule, arguments, reads, [_segments(dataset, shard), files])
            case "compute_flow", (variant, shard):
                flow = dataset.variant(variant)
                reads = [key("decode", dataset.variants[flow.frames], shard)]
                return self._digest(rule, {"settings": flow}, reads, None)
            case "extract", (variant, shard):
                recipe = dataset.variant(variant)
                own, reads = dataset.backbone_files(recipe), fetched(recipe)
                if source := recipe.flow or recipe.frames:
                    before = "compute_flow" if recipe.flow else "decode"
                    reads.append(key(before, dataset.variants[source], shard))
                name, content = f"{rule} {recipe.backbone.type}", [_segments(dataset, shard), own]
                return self._digest(name, {"recipe": recipe}, reads, content)
            case "index_features", (variant,):
                paths = [None] * len(dataset.shards)
                arguments = {"recipe": dataset.variant(variant), "sequences": paths, "maps": paths}
                reads = [key("extract", variant, shard) for shard in dataset.shards]
                return self._digest(rule, arguments, reads, None)
            case "corpus", ():  # It held the test captions too, which training never read.
                with suppress(PosvcError):
                    stored = read_corpus(dataset.folder / "text" / "corpus.json")
                    if [c for c in stored if c.split != "test"] == dataset.clips("train", "val"):
                        return _left(rule, dataset.name)
            case "tag", ():
                reads = [key("corpus"), *fetched(text.tagger)]
                return self._digest(rule, {}, reads, dataset.tagger_identity(text.tagger))
            case "vocabulary", ():
                reads = [key("corpus"), key("tag")]
                return self._digest(rule, {"min_count": text.min_count}, reads, None)
            case "train_pos" | "train_xe" | "train_scst", (name, seed):
                run = dataset.runs[f"{rule.removeprefix('train_')}/{name}"]
                stage, features = run.stage, run.experiment.features
                reads = [key("corpus"), key("tag"), key("vocabulary")]
                reads += [key("index_features", dataset.variants[each]) for each in features]
                if run.start:
                    reads.append(key(f"train_{run.start.stage.name}", run.start.name, seed))
                arguments = {"stage": stage.name, "model": stage.model, "training": stage.training}
                arguments |= {"seed": int(seed), "max_words": text.max_words}
                arguments |= {"features": [None] * len(features)}
                return self._digest(f"{rule} {run.experiment.family}", arguments, reads, name)
        return ""


def _left(*job: str) -> str:
    receipt = FIRST_RELEASE_CODE.parent.joinpath("jobs", *job, "finished")
    return receipt.read_text() if receipt.exists() else ""


def _segments(dataset: Dataset, shard: str) -> str:
    return digest([(video.id, video.segments) for video in dataset.shards[shard]], 24)
