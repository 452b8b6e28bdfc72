"""The `posvc` command. Each subcommand imports what it needs only when it runs."""

import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from posvc.cli.caption import caption
from posvc.cli.doctor import doctor
from posvc.cli.export import export
from posvc.cli.fetch import fetch
from posvc.cli.run import PASS_THROUGH, run
from posvc.cli.score import score
from posvc.cli.status import status
from posvc.cli.store import clean, list_stored
from posvc.errors import plain_errors

app = typer.Typer(
    help="From raw videos to POS-guided captioners and their papers' tables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command(context_settings=PASS_THROUGH)(run)
app.command()(status)
app.command("list")(list_stored)
app.command()(clean)
app.command()(caption)
app.command()(score)
app.command()(export)
app.command()(fetch)
app.command()(doctor)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"posvc {version('posvc')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    with plain_errors():
        try:
            app(prog_name="posvc")
        finally:
            _flush_output()


def _flush_output() -> None:
    """Left until Python exits, a failure to write would come with no advice."""
    try:
        print(end="", flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or it is tried again
        if not isinstance(error, BrokenPipeError):
            raise
