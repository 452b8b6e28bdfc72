# The plan, and the template that every rule extends.

import sys
from pathlib import Path

from posvc.plan.code import PACKAGE
from posvc.plan.layout import OUTPUTS
from posvc.plan.pipeline import Pipeline
from posvc.plan.resources import SLOTS, doubling, job_threads, limits
from posvc.plan.schedule import TARGETS
from posvc.settings.load import NAME, workflow_folder

pipeline = Pipeline(config, leading=workflow.is_main_process)
schedule = pipeline.schedule

THREADS = job_threads(workflow.resource_settings.cores)
OWN_SOFTWARE = bool(workflow.deployment_settings.deployment_method)

for resource, limit in limits(local=workflow.resource_settings.nodes is None).items():
    if resource not in workflow.global_resources:
        workflow.register_resource(resource, limit)


wildcard_constraints:
    dataset=NAME,
    experiment=NAME,
    table=NAME,
    variant=NAME,
    run=NAME,
    download=NAME,
    shard=r"\d+-of-\d+",
    seed=r"\d+",
    split="val|test",


rule _job:
    """Runs the library call in a ticket."""
    log:
        "results/.posvc/job.log",
    conda:
        "../envs/posvc.yaml"
    params:
        python="python" if OWN_SOFTWARE else Path(sys.executable),
        script=workflow_folder() / "workflow_scripts" / "run_job.py",
        library=PACKAGE.parent,
    shell:
        "{params.python:q} {params.script:q} {params.library:q} {input.ticket:q} {log:q} "
        "{threads} {resources.mem_mb}"


use rule _job as fetch with:
    input:
        unpack(schedule.inputs("fetch")),
    output:
        OUTPUTS["fetch"],
    log:
        "results/logs/fetch/{download}.log",
    priority: 100
    resources:
        slots=SLOTS,
        mem_mb=2000,
        runtime=60,


localrules:
    fetch,
