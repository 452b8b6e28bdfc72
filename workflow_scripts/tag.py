"""Tag a corpus."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.text.tagging import tag_corpus

    job.run(tag_corpus, job.input.corpus[0], job.settings.tagger, job.output.tagged)
