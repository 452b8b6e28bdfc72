"""Measure how well a model obeys."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.inference.control import evaluate_control

    job.run(
        evaluate_control,
        model=job.input.model,
        corpus=job.input.references,
        tagged=job.input.tagged,
        features=job.input.features,
        split=job.wildcards.split,
        judge=job.params.judge,
        search=job.params.search,
        output=job.output.control,
    )
