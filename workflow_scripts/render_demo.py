"""Draw the demo's clips."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.datasets.demo_render import render_demo

    job.run(render_demo, job.settings.source, job.output.videos)
