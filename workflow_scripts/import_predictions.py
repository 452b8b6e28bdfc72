"""Take one split's captions from somebody else's file."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.datasets.predictions import import_predictions

    job.run(
        import_predictions,
        file=job.settings.file,
        listing=job.settings.listing,
        split=job.wildcards.split,
        clips=job.settings.clips,
        partial=job.settings.partial,
        output=job.output.captions,
    )
