"""Write the report."""

from posvc_job import running

with running(snakemake) as job:
    from dataclasses import replace

    from posvc.report.inputs import timings_in
    from posvc.report.page import write_report

    timings = timings_in(job.output.page.with_name("benchmarks"))
    job.run(write_report, replace(job.settings.report, timings=timings), job.output.page)
