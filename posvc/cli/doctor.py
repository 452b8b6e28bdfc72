"""`posvc doctor`."""

import warnings
from typing import Annotated

from typer import Exit, Option

from posvc.cli.selection import ConfigFiles, Datasets, Experiments, Tables, user_config
from posvc.errors import PosvcError

Gpu = Annotated[
    bool,
    Option("--gpu", help="Instead, try each GPU path against the CPU, and time it. Needs no data."),
]


def doctor(
    dataset: Datasets = None,
    configfile: ConfigFiles = None,
    tables: Tables = None,
    experiments: Experiments = None,
    gpu: Gpu = False,
) -> None:
    """Say what this machine has and lacks. Exits with 1 if a dataset named here cannot run."""
    if gpu:
        if dataset or configfile or tables or experiments:
            raise PosvcError("--gpu tries the papers' set-up. Give it no other option.")
        from posvc.checks.gpu.report import prove_card

        raise Exit(prove_card())

    from posvc.checks.doctor import examine
    from posvc.settings.load import load_config

    warnings.simplefilter("ignore", FutureWarning)  # from the libraries that it probes
    user = user_config(configfile, dataset=dataset, tables=tables, experiments=experiments)
    blocked = False
    for title, findings in examine(load_config(user), with_datasets=bool(user)):
        print(title)
        for finding in findings:
            text = finding.text.replace("\n", "\n" + " " * 8)
            print(f"  {'ok' if finding.ok else 'no':4}  {finding.subject}: {text}", flush=True)
            blocked |= finding.blocks
    raise Exit(int(blocked))
