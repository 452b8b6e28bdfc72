"""Measure a model's tag accuracy."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.inference.tag_accuracy import measure_tags

    job.run(
        measure_tags,
        model=job.input.model,
        corpus=job.input.references[0],
        tagged=job.input.tagged[0],
        features=job.input.features,
        split=job.wildcards.split,
        output=job.output.tags,
    )
