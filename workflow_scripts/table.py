"""Make one table."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.report.tables.make import make_table

    job.run(make_table, job.settings.table)
