"""Make a model folder."""

from posvc_job import running

with running(snakemake) as job:
    from itertools import groupby
    from pathlib import Path

    from posvc.models.folder.manifest import publish

    runs = groupby(job.input.xe + job.input.scst, lambda file: file.parent)
    finished = [sorted(filter(Path.is_file, run.iterdir())) for run in job.params.finished]
    job.run(
        publish,
        members=finished or [list(files) for _, files in runs],
        search=job.params.search,
        backbones={recipe.name: recipe.backbone for recipe in job.params.recipes},
        folder=job.output.model,
    )
