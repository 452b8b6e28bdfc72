"""Decode one shard."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.extraction.frames import decode_shard

    job.run(
        decode_shard,
        videos=job.params.videos,
        request=job.params.request,
        output=job.output.frames,
        key=job.clip_key,
        threads=job.threads,
        old=job.input.old,
    )
