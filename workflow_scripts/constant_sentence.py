"""Choose the constant sentence, and score it."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.report.baseline import score_constant_sentence

    job.run(
        score_constant_sentence,
        corpus=job.input.corpus,
        references=job.input.references,
        captions=job.output.captions,
        scores=job.output.scores,
        out_of=job.settings.out_of,
    )
