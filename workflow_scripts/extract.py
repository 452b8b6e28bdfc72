"""Extract one shard's features."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.extraction.features import feature_shard
    from posvc.machine.memory import keep_freed_memory

    keep_freed_memory()
    job.run(
        feature_shard,
        videos=job.params.videos,
        recipe=job.params.recipe,
        source=next(iter(job.input.frames + job.input.flow), None),
        sequences=job.output.sequences,
        maps=job.output.maps,
        backend_choice=job.params.backend_choice,
        precision_choice=job.output.sequences.with_name("precision.json"),
        key=job.clip_key,
        threads=job.threads,
        old=job.input.old,
    )
