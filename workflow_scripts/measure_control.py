"""Measure how well a model obeys."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.inference.control import evaluate_control

    job.run(
        evaluate_control,
        model=job.input.model,
        corpus=job.input.references[0],
        tagged=job.input.tagged[0],
        features=job.input.features,
        split=job.wildcards.split,
        judge=job.settings.tagger,
        search=job.settings.search,
        output=job.output.control,
    )
