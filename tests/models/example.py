"""The worked example of docs/extending.md, as the page prints it."""

import re
from pathlib import Path

import yaml

PAGE = Path(__file__).parents[2] / "docs" / "extending.md"


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)


def example_config(folder):
    """Write the family's file into `folder`, and give the config that names it."""
    config = yaml.safe_load(blocks("yaml")[0])
    ((name, file),) = config["families"].items()
    (folder / file).write_text(blocks("python")[0], encoding="utf-8")
    return config | {"families": {name: str(folder / file)}}
