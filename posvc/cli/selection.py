"""The options with which a command selects work, as the workflow's config does."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

Datasets = Annotated[str | None, Option(help="Datasets, between commas.")]
ConfigFiles = Annotated[list[Path] | None, Option(help="Your config, as for the workflow.")]
Tables = Annotated[str | None, Option(help="Select just these tables.")]
Experiments = Annotated[str | None, Option(help="Select just these experiments.")]


def user_config(files: list[Path] | None, **chosen: str | None) -> dict[str, Any]:
    from posvc.settings.parse import overlay
    from posvc.settings.reading import read_yaml

    return overlay(*map(read_yaml, files or ()), {k: names for k, names in chosen.items() if names})
