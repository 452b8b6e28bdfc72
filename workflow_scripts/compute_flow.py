"""Compute one shard's flow."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.extraction.flow import flow_shard

    job.run(
        flow_shard,
        videos=job.params.videos,
        settings=job.params.flow,
        frames=next(iter(job.input.frames), None),
        output=job.output.flow,
        backend_choice=job.params.backend_choice,
        key=job.clip_key,
        threads=job.threads,
        old=job.input.old,
    )
