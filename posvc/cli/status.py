"""`posvc status`."""

import time
from typing import Annotated

from typer import Option


def status(
    watch: Annotated[bool, Option("--watch", help="Keep the view up to date.")] = False,
) -> None:
    """Show how far the run in the current folder has come, also if it runs on a cluster."""
    from posvc.report.status import describe_runs, stored_runs

    if not watch:
        print(describe_runs())
        return
    from rich.live import Live
    from rich.text import Text

    with Live(Text(describe_runs())) as view:
        while any(run.is_alive for run in stored_runs().values()):
            time.sleep(1)
            view.update(Text(describe_runs()))
