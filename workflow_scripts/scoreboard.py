"""Write scores.csv and predictions.csv."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.report.scoreboard import write_predictions, write_scoreboard

    job.run(write_scoreboard, job.settings.runs, job.output.scores)
    job.run(write_predictions, job.settings.runs, job.output.predictions)
