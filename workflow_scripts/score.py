"""Score one split's captions."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.metrics.scoring import score_file

    job.run(
        score_file,
        predictions=job.input.captions,
        corpus=job.input.references[0],
        output=job.output.scores,
        metrics=job.settings.metrics,
    )
