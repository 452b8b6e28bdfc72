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
        training=next(iter(job.input.training), None),
        out_of=job.settings.out_of,
        videos=job.settings.videos,
        learned=job.settings.learned,
        clip_vectors=next(iter(job.input.vectors), None),
    )
