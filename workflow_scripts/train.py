"""Train one stage of one model."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.training.run import train

    start = getattr(job.input, "start", [])
    job.run(
        train,
        **job.params.recipe,
        family=job.params.family,
        provenance={"dataset": job.wildcards.dataset, "training": job.params.recipe["training"]},
        seed=int(job.wildcards.seed),
        max_words=job.params.settings["max_words"],
        corpus=job.input.corpus,
        tagged=job.input.tagged,
        vocabulary=job.input.vocabulary,
        features=job.input.features,
        start=start[0].parent if start else None,
        output=job.output.weights.parent,
        scratch=job.output.weights.parent,
        key=job.resume_key,
        memory_mb=job.memory_mb,
        start_from=job.params.start_from,
    )
