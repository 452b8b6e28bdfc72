"""Index one feature set."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.extraction.index import index_features

    job.run(
        index_features,
        recipe=job.params.recipe,
        sequences=job.input.sequences,
        maps=job.input.maps,
        output=job.output.index,
        skip_bad=job.params.bad_videos == "skip",
    )
