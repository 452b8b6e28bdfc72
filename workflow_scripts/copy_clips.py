"""Make a playable copy of every clip, beside the report."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.report.previews import make_copies

    job.run(make_copies, job.settings.videos, job.output.folder, job.threads)
