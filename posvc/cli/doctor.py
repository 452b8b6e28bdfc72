"""`posvc doctor`."""

import warnings
from pathlib import Path
from typing import Annotated

from typer import Exit, Option


def doctor(
    dataset: Annotated[str | None, Option(help="Datasets to check, between commas.")] = None,
    configfile: Annotated[
        list[Path] | None, Option(help="Your config, as for the workflow.")
    ] = None,
    tables: Annotated[str | None, Option(help="Check and budget just these tables.")] = None,
    experiments: Annotated[str | None, Option(help="The same for experiments.")] = None,
) -> None:
    """Say what this machine has and lacks. Exits with 1 if a dataset named here cannot run."""
    from posvc.checks.doctor import examine
    from posvc.settings.load import load_config
    from posvc.settings.parse import overlay
    from posvc.settings.reading import read_yaml

    warnings.simplefilter("ignore", FutureWarning)  # from the libraries that it probes
    chosen = {"dataset": dataset, "tables": tables, "experiments": experiments}
    chosen = {key: names for key, names in chosen.items() if names}
    user = overlay(*map(read_yaml, configfile or ()), chosen)
    blocked = False
    for title, findings in examine(load_config(user), with_datasets=bool(user)):
        print(title)
        for finding in findings:
            text = finding.text.replace("\n", "\n" + " " * 8)
            print(f"  {'ok' if finding.ok else 'no':4}  {finding.subject}: {text}", flush=True)
            blocked |= finding.blocks
    raise Exit(int(blocked))
