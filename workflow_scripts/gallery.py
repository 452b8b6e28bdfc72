"""Take the gallery's pictures."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.report.gallery import make_gallery

    job.run(make_gallery, job.settings.videos, job.settings.flow, job.output.gallery)
