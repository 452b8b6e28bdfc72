"""Run every trial, and say what their rates mean for the papers' tables."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from functools import partial
from importlib.metadata import version
from math import prod

from posvc.checks.budget import GpuRates, backbone_seconds, estimate, hours
from posvc.checks.gpu.backbones import check_backbone
from posvc.checks.gpu.families import check_search, check_training
from posvc.checks.gpu.flow import check_flow
from posvc.checks.gpu.trials import SOURCE_SIZE, Outcome, Setup
from posvc.checks.gpu.worker import Worker
from posvc.datasets.releases import RELEASES
from posvc.errors import PosvcError
from posvc.extraction.disk import Footage
from posvc.flow.backends import GPU_BACKENDS
from posvc.machine.gpus import find_driver, gpu_problem
from posvc.settings.families import BUILT_IN
from posvc.video.sampling import scaled_size

Name = tuple[str, str]  # the kind of trial, and what is tried
Trials = Mapping[Name, Callable[[], Outcome]]


def prove_card() -> int:
    """The exit status: 1 if any trial fails."""
    if problem := gpu_problem():
        raise PosvcError(problem)
    if (driver := find_driver()) is None:
        raise PosvcError(
            "There is no GPU to try. Run this on a machine with an NVIDIA card and its driver, "
            "and a CUDA_VISIBLE_DEVICES that does not hide it. On a cluster, run it as a job."
        )
    print(f"{driver.cards[0].name}, with torch {version('torch')}", flush=True)
    setup = Setup()
    return report(setup, trials_of(setup))


def trials_of(setup: Setup) -> Trials:
    trials = {("flow", name): partial(check_flow, setup, name) for name in GPU_BACKENDS}
    for recipe in setup.study().recipes:
        trials["backbone", recipe.name] = partial(check_backbone, setup, recipe)
    for name in BUILT_IN:
        trials["training", name] = partial(check_training, setup, name)
        trials["search", name] = partial(check_search, setup, name)
    return trials


def report(setup: Setup, trials: Trials) -> int:
    outcomes = {}
    with closing(Worker()) as worker:
        for name, trial in trials.items():
            outcomes[name] = outcome = worker.run(trial)
            text = outcome.text.replace("\n", "\n" + " " * 8)
            print(f"  {outcome.verdict}  {' '.join(name)}: {text}", flush=True)
    passed = {name: o.seconds for name, o in outcomes.items() if o.verdict == "pass" and o.seconds}
    print(*figures(setup, passed), sep="\n")
    failed = [" ".join(name) for name, outcome in outcomes.items() if outcome.verdict == "FAIL"]
    print(f"Failed: {', '.join(failed)}." if failed else f"All {len(passed)} that ran passed.")
    return int(bool(failed))


def figures(setup: Setup, seconds: Mapping[Name, float]) -> Iterator[str]:
    """From the trials that passed. No figure rests on an assumed rate in place of a failed one."""
    study, clip = setup.study(), setup.clip
    backend = next((name for name in GPU_BACKENDS if ("flow", name) in seconds), None)
    if backend is None:
        yield "There are no figures, since no flow backend passed."
        return
    pair, request = seconds["flow", backend], study.settings.flow.frames
    yield f"TV-L1 from host to host: {1 / pair:,.0f} pairs/s, with {backend}"
    if any(("backbone", recipe.name) not in seconds for recipe in study.recipes):
        yield "There are no more figures, since a backbone did not pass."
        return
    backbones = {recipe: seconds["backbone", recipe.name] for recipe in study.recipes}
    pace = clip.seconds / (clip.frames(request) * pair + sum(backbones.values()))
    yield f"Decoded frames to the papers' six features: {pace:,.1f}x real time"

    rates = GpuRates(
        flow_pixel=pair / prod(scaled_size(*SOURCE_SIZE, request)),
        cores={r.name: (backbone_seconds(r, clip) or 0) / spent for r, spent in backbones.items()},
        steps={name: spent for (kind, name), spent in seconds.items() if kind == "training"},
    )
    yield "The papers' tables, estimated from these rates:"
    for dataset, release in RELEASES.items():
        tables = setup.study(dataset)
        if lacking := {each.family for each in tables.trained.values()} - rates.steps.keys():
            yield f"  {dataset}: unknown, since {' and '.join(sorted(lacking))} did not train."
            continue
        budget = estimate(
            tables, Footage.published(dataset), release.extent.training_captions, rates
        )
        yield (
            f"  {dataset}: {hours(budget.video.gpu)} GPU-hours for the videos, and up to "
            f"{hours(budget.training.gpu)} for {budget.runs} training runs"
        )
