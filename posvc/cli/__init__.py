"""The `posvc` command. Each subcommand imports what it needs only when it runs."""

import sys

import typer

from posvc.cli.caption import caption
from posvc.cli.doctor import doctor
from posvc.cli.fetch import fetch
from posvc.cli.run import PASS_THROUGH, run
from posvc.cli.score import score
from posvc.errors import PosvcError

app = typer.Typer(
    help="From raw videos to POS-guided captioners and their papers' tables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command(context_settings=PASS_THROUGH)(run)
app.command()(caption)
app.command()(score)
app.command()(fetch)
app.command()(doctor)


def main() -> None:
    try:
        app(prog_name="posvc")
    except PosvcError as error:
        sys.exit(f"posvc: {error}")
