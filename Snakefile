# posvc: from raw videos to trained captioners and their papers' tables.
#
# config.yaml holds the settings. The package's planner turns them into jobs, and each rule runs
# its jobs' tickets (see docs/workflow.md).

from snakemake.utils import min_version

min_version("9.20")


include: "rules/common.smk"
include: "rules/video.smk"
include: "rules/text.smk"
include: "rules/training.smk"
include: "rules/evaluation.smk"
include: "rules/report.smk"


rule all:
    """Scores, tables and the report."""
    default_target: True
    input:
        schedule.target("report"),


for target in TARGETS:

    rule:
        name:
            target
        input:
            schedule.target(target),


onstart:
    pipeline.start(
        {job.rule.name for job in workflow.dag.needrun_jobs()},
        own_software=OWN_SOFTWARE,
    )


onsuccess:
    pipeline.finish({job.rule.name for job in workflow.dag.jobs})
