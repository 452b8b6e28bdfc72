"""Count the vocabulary."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.text.vocabulary import build_vocabulary

    job.run(
        build_vocabulary,
        corpus=job.input.corpus,
        tagged=job.input.tagged,
        min_count=job.params.settings["min_count"],
        output=job.output.vocabulary,
    )
