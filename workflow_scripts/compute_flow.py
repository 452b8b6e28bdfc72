"""Compute one shard's flow."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.extraction.flow import flow_shard

    job.run(
        flow_shard,
        videos=job.settings.videos,
        settings=job.settings.made,
        frames=next(iter(job.input.frames), None),
        output=job.output.flow,
        backend_choice=job.output.flow.with_name("backend.json"),
        key=job.settings.key,
        threads=job.threads,
        donors=job.donors("compute_flow"),
    )
