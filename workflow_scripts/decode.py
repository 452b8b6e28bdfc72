"""Decode one shard."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.extraction.frames import decode_shard

    job.run(
        decode_shard,
        videos=job.settings.videos,
        request=job.settings.made,
        output=job.output.frames,
        key=job.settings.key,
        threads=job.threads,
        donors=job.donors("decode"),
    )
