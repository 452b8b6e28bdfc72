"""Extract one shard's features."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.extraction.features import feature_shard
    from posvc.machine.memory import keep_freed_memory

    keep_freed_memory()
    job.run(
        feature_shard,
        videos=job.settings.videos,
        recipe=job.settings.made,
        source=next(iter(job.input.frames + job.input.flow), None),
        sequences=job.output.sequences,
        maps=job.output.maps,
        backend_choice=job.settings.backend_choice,
        precision_choice=job.output.sequences.with_name("precision.json"),
        key=job.settings.key,
        threads=job.threads,
        donors=job.donors("extract"),
    )
