# posvc: from raw videos to trained captioners and their papers' tables.
#
# config.yaml holds the settings, and each file in rules/ one stage. See docs/extending.md.

from snakemake.utils import min_version

from posvc.checks.ending import end_run
from snakemake_logger_plugin_posvc.view import end_view

min_version("9.27")


include: "rules/views.smk"
include: "rules/common.smk"
include: "rules/resources.smk"
include: "rules/fetch.smk"
include: "rules/video.smk"
include: "rules/text.smk"
include: "rules/training.smk"
include: "rules/evaluation.smk"
include: "rules/report.smk"
include: "rules/selection.smk"
include: "rules/targets.smk"


rule all:
    """Scores, tables and the report."""
    default_target: True
    input:
        target(FEATURES, REPORT),


onstart:
    own_software = bool(workflow.deployment_settings.deployment_method)
    pending = [] if workflow.touch else plan.results_of(workflow.dag.needrun_jobs())
    with plain_errors():
        preflight.check_jobs(pending, plan, settings, own_software)


onsuccess:
    end_view()
    with plain_errors():
        end_run([] if workflow.touch else plan.results_of(workflow.dag.jobs), plan)
