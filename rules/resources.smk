# What jobs ask for: cores, memory and GPUs.

from posvc.machine.gpu_sharing import gpu_places

# Jobs side by side use cores better than threads in one job do.
THREADS = max(1, min(4, (workflow.resource_settings.cores or 8) // 2))
# A long job takes one slot and a download takes them all, with priority. So downloads finish, or
# fail, before any long job starts.
SLOTS = 100_000
on_one_machine = workflow.resource_settings.nodes is None
GPUS = len(gpu_places(settings.jobs_per_gpu)) if on_one_machine else 0
for resource, limit in {"slots": SLOTS, "gpu": GPUS}.items():
    if limit and resource not in workflow.global_resources:
        workflow.register_resource(resource, limit)


def asking(mem_mb, runtime, gpu=None):
    """A long job's resources. Its memory doubles with each retry. `gpu` says whether it needs one."""
    memory = lambda wildcards, attempt: mem_mb * 2 ** (attempt - 1)
    asked = {"slots": 1, "mem_mb": memory, "runtime": runtime}
    count = lambda wildcards: int(settings.use_gpu and (gpu is True or gpu(wildcards)))

    def partition(wildcards, input, attempt, threads, rulename, async_run):
        if count(wildcards):
            return settings.gpu_partition
        usual = workflow.resource_settings.default_resources or {}
        if "slurm_partition" in usual:  # A rule's own resource hides the default.
            job = dict(input=input, attempt=attempt, threads=threads, rulename=rulename)
            return (
                usual["slurm_partition"]
                .evaluate(wildcards, async_run=async_run, **job)
                .value
            )

    on_slurm = {"slurm_partition": partition} if settings.gpu_partition else {}
    return asked | {"gpu": count, **on_slurm} if gpu else asked
