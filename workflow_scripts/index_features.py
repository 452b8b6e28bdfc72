"""Index one feature set."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.extraction.index import index_features

    job.run(
        index_features,
        recipe=job.settings.recipe,
        sequences=job.input.shards[::2],
        maps=job.input.shards[1::2],
        output=job.output.index,
        skip_bad=job.settings.skip_bad,
    )
