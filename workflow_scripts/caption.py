"""Caption one split."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.inference.captions import caption_split
    from posvc.models.folder.manifest import read_manifest

    job.run(
        caption_split,
        models=read_manifest(job.input.model)[0],
        clips=job.settings.clips,
        features=job.input.features,
        split=job.wildcards.split,
        search=job.settings.search,
        output=job.output.captions,
    )
