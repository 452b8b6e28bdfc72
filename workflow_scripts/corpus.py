"""Store clips with their captions."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.datasets.corpus import write_corpus

    job.run(write_corpus, job.output.corpus, job.settings.clips)
