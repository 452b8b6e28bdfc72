"""Jobs that fetch weights and tagger models, once for all datasets."""

from posvc.plan import layout
from posvc.plan.jobs import Job, JobList, settings_digest
from posvc.settings.corpus import TaggerSettings
from posvc.settings.video import FeatureRecipe


def fetch_weights(jobs: JobList, recipe: FeatureRecipe) -> list[Job]:
    files = [jobs.files.content(path) for path in recipe.backbone.local_files]
    if recipe.frames is None:
        return []
    name = f"{recipe.name}-{settings_digest([recipe.backbone, files])}"
    return [_fetch(jobs, name, "weights", recipe.backbone)]


def fetch_tagger(jobs: JobList, tagger: TaggerSettings) -> list[Job]:
    if tagger.type == "textblob":
        return []
    name = f"{tagger.type}-{settings_digest(tagger_identity(jobs, tagger))}"
    return [_fetch(jobs, name, "tagger", tagger)]


def tagger_identity(jobs: JobList, tagger: TaggerSettings) -> list[str | None]:
    """A local model counts by its content, wherever it lies."""
    path = tagger.local_path
    return [tagger.type, jobs.files.content(path) if path else tagger.model]


def _fetch(jobs: JobList, name: str, kind: str, settings: object) -> Job:
    where = {"download": name}
    return jobs.add(
        "fetch",
        where,
        f"posvc.runner.fetch:{kind}",
        {"receipt": layout.output("fetch", where)},
        incidental={"settings": settings},
        content=name,
    )
