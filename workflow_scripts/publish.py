"""Make a model folder."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.models.folder.manifest import publish, read_manifest
    from posvc.models.folder.trained_on import read_trained_on
    from posvc.store.damage import damaged_among

    for fault in damaged_among(job.input.runs):  # which a copy would only pass on
        raise fault
    runs = list(dict.fromkeys(file.parent for file in job.input.runs))
    contents = {video.id: video.content for video in job.settings.videos}
    job.run(
        publish,
        runs=runs or read_manifest(job.settings.source)[0],
        search=job.settings.search,
        backbones={recipe.name: recipe.backbone for recipe in job.settings.recipes},
        folder=job.output.model,
        trained_on=read_trained_on(job.settings.source).with_clips(job.settings.clips, contents),
    )
