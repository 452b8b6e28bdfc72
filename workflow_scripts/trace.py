"""Trace a model's captions word by word."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.inference.traces import trace_clips

    job.run(
        trace_clips,
        model=job.input.model,
        features=job.input.features,
        clips=job.settings.clips,
        search=job.settings.search,
        tagger=job.settings.tagger,
        output=job.output.trace,
    )
