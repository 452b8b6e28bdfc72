"""Train one stage of one model."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.training.run import train

    job.run(
        train,
        stage=job.settings.stage,
        model=job.settings.model,
        training=job.settings.training,
        family=job.settings.family,
        provenance={"dataset": job.wildcards.dataset, "training": job.settings.training},
        seed=int(job.wildcards.seed),
        max_words=job.settings.max_words,
        corpus=job.input.corpus[0],
        tagged=job.input.tagged[0],
        vocabulary=job.input.vocabulary[0],
        features=job.input.features,
        start=job.input.start[0].parent if job.input.start else None,
        output=job.output.weights.parent,
        scratch=job.output.weights.parent,
        key=job.wildcards.run,
        memory_mb=job.memory_mb,
        start_from=job.settings.start_from,
    )
