"""Make the report's playable clips."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.report.previews import make_previews

    job.run(make_previews, job.settings.shown, job.settings.videos, job.output.previews)
