"""Filling the HTML templates. Every value is escaped, and a page loads nothing from outside."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from posvc.files import write_text


def write_page(output: Path, template: str, **values: object) -> None:
    environment = Environment(
        loader=PackageLoader("posvc.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    write_text(output, environment.get_template(template).render(values))
