# posvc: from raw videos to trained captioners and their papers' tables.
#
# config.yaml holds the settings, and each file in rules/ one stage. See docs/architecture.md.

from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"
include: "rules/video.smk"
include: "rules/text.smk"
include: "rules/training.smk"
include: "rules/evaluation.smk"
include: "rules/report.smk"
include: "rules/targets.smk"


rule all:
    """Scores, tables and the report."""
    default_target: True
    input:
        *FEATURES,
        SCORES,
        TABLES,
        REPORT,


onstart:
    start_run()


onsuccess:
    finish_run()
