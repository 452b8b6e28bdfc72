"""Count the vocabulary."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.text.vocabulary import build_vocabulary

    job.run(
        build_vocabulary,
        corpus=job.input.corpus[0],
        tagged=job.input.tagged[0],
        min_count=job.settings.min_count,
        output=job.output.vocabulary,
    )
