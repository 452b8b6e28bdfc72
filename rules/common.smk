# The planner, and the few words in which the rules ask it.

import atexit
import os
from operator import attrgetter
from pathlib import Path

from posvc.checks import preflight
from posvc.errors import plain_errors
from posvc.files import digest
from posvc.machine.gpu_sharing import gpu_places
from posvc.plan.dataset import Dataset, Plan
from posvc.plan.fingerprints import Fingerprints, portable
from posvc.plan.models import ModelQuestions, PredictionQuestions
from posvc.plan.models import TextQuestions, TrainingQuestions
from posvc.plan.reports import ReportQuestions
from posvc.plan.stamps import MARKER, Stamps, write_stamp
from posvc.plan.videos import VideoQuestions
from posvc.report.summary import summarise
from posvc.settings.load import NAME
from posvc.settings.reading import read_yaml
from posvc.upgrade import FirstRelease
from snakemake_logger_plugin_posvc.view import end_view

fingerprints = Fingerprints(Path(".snakemake/posvc/fingerprints.json").absolute())
with plain_errors():
    for file in workflow.config_settings.configfiles:
        read_yaml(file)  # Snakemake's own reader lets a repeated key pass
    plan = Plan(config, rules, fingerprints)
    if workflow.is_main_process:
        atexit.register(fingerprints.save)
        preflight.check_room()
        preflight.check_datasets(plan)

stamps = Stamps(plan, workflow, FirstRelease(plan).finished)
videos, texts = VideoQuestions(plan, stamps), TextQuestions(plan)
models, reports = ModelQuestions(plan), ReportQuestions(plan)
predictions = PredictionQuestions(plan)

# Jobs side by side use cores better than threads in one job do.
THREADS = max(1, min(4, (workflow.resource_settings.cores or 8) // 2))
# A long job takes one slot and a download takes them all, with priority. So downloads finish, or
# fail, before any long job starts, yet a new download gives no finished job a new input.
SLOTS = 100_000
config["jobs_per_gpu"] = plan.config.jobs_per_gpu  # Scripts see no defaults otherwise.
on_one_machine = workflow.resource_settings.nodes is None
GPUS = len(gpu_places(plan.config.jobs_per_gpu)) if on_one_machine else 0
for resource, limit in {"slots": SLOTS, "gpu": GPUS}.items():
    if limit and resource not in workflow.global_resources:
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


def outputs_of(patterns, question):
    """Input: `patterns`, for each job that the planner names by its differing wildcards."""

    @plain_errors()
    def files(wildcards):
        jobs = ({**dict(wildcards.items()), **other} for other in question(wildcards))
        return [file for job in jobs for file in expand(patterns, **job)]

    return files


def stored_shard(pattern, kind):
    """Input: the frames or flow that a job reads, or nothing if it makes them in memory."""

    @plain_errors()
    def files(wildcards):
        if not (source := videos.stored_source(wildcards, kind)):
            return []
        variant, overlook_date = source
        (file,) = expand(pattern, **{**dict(wildcards.items()), "variant": variant})
        return [ancient(file) if overlook_date else file]

    return files


def each_dataset(jobs_of=lambda dataset: [{}]):
    """A question for the targets, which have no wildcards of their own."""
    return lambda _: [
        {"dataset": name, **job}
        for name, dataset in plan.datasets.items()
        for job in jobs_of(dataset)
    ]


def model_files(training_rule):
    return [file for name, file in training_rule.output.items() if name != "stamp"]


def having(field, runs):
    """Question: those of the runs whose file `field` a job reads."""
    return lambda wildcards: [
        {"experiment": run.experiment, "seed": run.seed, "split": run.split}
        for run in runs(wildcards)
        if getattr(run, field)
    ]


def setting(key):
    """Question: one of the dataset's settings."""
    return lambda wildcards: attrgetter(key)(plan(wildcards).settings)


def about(method, question):
    """Question: what a method of the planner's Dataset says of another question's answer."""
    return lambda wildcards: method(plan(wildcards), question(wildcards))


def tracked(**questions):
    """Param: the answers as plain data, by name. The job reruns when one of them changes."""
    return plain_errors()(
        lambda wildcards: portable(
            {name: ask(wildcards) for name, ask in questions.items()}
        )
    )


def untracked(question):
    """Param: the answer as it is. Snakemake records no function of `output`."""
    return plain_errors()(lambda wildcards, output: question(wildcards))


def code_of(script):
    """Param: a fingerprint of a script and of all that it imports."""
    return lambda wildcards: plan(wildcards).code(script)


def stamp_check(rule_name, or_if=lambda wildcards: False):
    """Input: the marker that reruns a job where Snakemake would not (posvc/plan/stamps.py)."""

    @plain_errors()
    def marker(wildcards):
        if stamps.snakemake_would_miss(rule_name, wildcards) or or_if(wildcards):
            stamps.renew_marker()
            return local(str(MARKER))
        return ancient(local(str(MARKER)))

    return marker


def doubling(first):
    """Resource: it doubles with each retry."""
    return lambda wildcards, attempt: first * 2 ** (attempt - 1)


def one_gpu(needed=lambda wildcards: True):
    """Resources: a GPU, on Slurm in the partition `gpu_partition`."""

    def count(wildcards):
        return int(plan.config.use_gpu and needed(wildcards))

    def partition(wildcards, input, attempt, threads, rulename, async_run):
        if count(wildcards):
            return plan.config.gpu_partition
        usual = workflow.resource_settings.default_resources or {}
        if "slurm_partition" in usual:  # A rule's own resource hides the default.
            job = dict(input=input, attempt=attempt, threads=threads, rulename=rulename)
            return (
                usual["slurm_partition"]
                .evaluate(wildcards, async_run=async_run, **job)
                .value
            )

    on_slurm = {"slurm_partition": partition} if plan.config.gpu_partition else {}
    return {"gpu": count, **on_slurm}


@plain_errors()
def start_run():
    """Check what would otherwise fail hours later."""
    pending = [job for job in workflow.dag.needrun_jobs() if job.output.get("stamp")]
    fingerprints.save()
    preflight.lock_datasets(plan)
    if workflow.touch:  # The user vouches for these results, so their stamps must too.
        for job in pending:
            if os.path.exists(job.output[0]):
                write_stamp(job.output, job.params, job.input)
    else:
        own_software = bool(workflow.deployment_settings.deployment_method)
        jobs = [(job.rule.name, job.wildcards) for job in pending]
        preflight.check_sources(plan, [Path(f) for job in pending for f in job.output])
        preflight.check_jobs(plan, jobs, own_software)


@plain_errors()
def finish_run():
    end_view()
    for job in workflow.dag.jobs:
        if job.rule.name == "scoreboard" and not workflow.touch:
            dataset, runs = plan(job.wildcards), reports.report_runs(job.wildcards)
            files = Path(job.output.scores), runs, reports.references(job.wildcards)
            print(f"\n{summarise(dataset.name, *files, dataset.folder)}\n", flush=True)
    if not workflow.touch:
        captioned = [j.wildcards for j in workflow.dag.jobs if j.rule.name == "caption"]
        preflight.check_captions(plan, captioned)
