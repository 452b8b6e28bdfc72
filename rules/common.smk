# The planner, which names each result by what made it. See docs/extending.md.

import atexit
from pathlib import Path

from posvc.checks import preflight, space
from posvc.errors import plain_errors
from posvc.plan.dataset import load_datasets
from posvc.plan.pickling import pickle_paths_portably
from posvc.plan.plan import Plan
from posvc.settings.load import NAME, load_config
from posvc.settings.reading import read_yaml
from posvc.store.digests import CACHE, Digests
from posvc.store.record import RECORD
from posvc.upkeep.twins import any_of, companions, find_twins

IDENTITY = "[0-9a-f]{12}"
# A rule's path has a module's prefix.
RESULTS = Path(rules.select.output.marker).parents[3]

pickle_paths_portably()
digests = Digests(CACHE)
with plain_errors():
    for file in workflow.config_settings.configfiles:
        read_yaml(file)  # Snakemake's own reader lets a repeated key pass
    settings = load_config(config)
    datasets = load_datasets(settings, RESULTS, digests)
    if workflow.is_main_process:
        atexit.register(digests.save)
        preflight.check_datasets(datasets)
    plan = Plan(datasets, rules, workflow)
    twins = find_twins(datasets) if workflow.is_main_process else {}
    if workflow.is_main_process:
        space.lead_keep(plan, twins, workflow)
        digests.save()  # for the jobs, which would read every video again
config["jobs_per_gpu"] = settings.jobs_per_gpu  # Scripts see no defaults otherwise.
config["versions"] = str(RESULTS / RECORD)


wildcard_constraints:
    dataset=NAME,
    experiment=NAME,
    table=NAME,
    variant=NAME,
    download=NAME,
    shard=rf"\d+-of-\d+-{IDENTITY}",
    text=IDENTITY,
    run=f"{NAME}-{IDENTITY}",
    seed=r"\d+",
    split="val|test",
