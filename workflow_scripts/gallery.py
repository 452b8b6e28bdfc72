"""Take the gallery's pictures."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.report.gallery import make_gallery

    job.run(make_gallery, job.params.videos, job.params.flow, job.output.gallery)
