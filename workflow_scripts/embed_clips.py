"""Embed a split's frames for FrameScore."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.metrics.frame_score import embed_split

    (metric,) = job.settings.learned
    job.run(embed_split, metric, job.settings.videos, job.output.vectors, job.threads)
