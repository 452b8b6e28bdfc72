"""Make a model folder."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.models.folder.manifest import publish
    from posvc.store.damage import damaged_among

    for fault in damaged_among(job.input.runs):  # which a copy would only pass on
        raise fault
    job.run(
        publish,
        runs=job.settings.finished or list(dict.fromkeys(file.parent for file in job.input.runs)),
        search=job.settings.search,
        backbones={recipe.name: recipe.backbone for recipe in job.settings.recipes},
        folder=job.output.model,
    )
