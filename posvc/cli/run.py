"""`posvc run`."""

import os
import sys
from pathlib import Path

import typer

PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True}
PROFILE_OPTIONS = ("--profile", "--workflow-profile")


def run(context: typer.Context) -> None:
    """Run the workflow in the current folder. All arguments go to Snakemake.

    For example: posvc run --cores all --configfile mine.yaml
    """
    os.execv(
        sys.executable, [sys.executable, "-m", "snakemake", *snakemake_arguments(context.args)]
    )


def snakemake_arguments(given: list[str]) -> list[str]:
    """With no checkout at hand, `--profile profiles/slurm` means the packaged one."""
    from posvc.settings.load import workflow_folder

    folder = workflow_folder()
    arguments = ["--snakefile", str(folder / "Snakefile")]
    for argument in given:
        absent = arguments[-1] in PROFILE_OPTIONS and not Path(argument).exists()
        packaged = absent and (folder / argument).is_dir()
        arguments.append(str(folder / argument) if packaged else argument)
    return arguments
