"""What a run says after its last job."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from posvc.checks.cautions import one_caption_warning
from posvc.plan.plan import Plan
from posvc.plan.results import Result
from posvc.report.summary import summarise, verdicts


def end_run(results: Sequence[Result], plan: Plan) -> None:
    """`results` are those that the run needed, new or not."""
    for name, dataset in plan.datasets.items():
        own = [each for each in results if each.wildcards["dataset"] == name]
        references = plan.outputs(dataset.corpus(dataset.settings.table_split))["corpus"]
        for board in (each for each in own if each.rule == "scoreboard"):
            runs, scores = board.arguments["runs"], plan.outputs(board)["scores"]
            shown = [run for run in runs if run.split == dataset.settings.table_split]
            validation = [run for run in runs if run.split == "val"]
            print(f"\n{summarise(name, scores, shown, references, dataset.folder, validation)}\n")
        tables = sorted(plan.outputs(each)["data"] for each in own if each.rule == "table")
        if said := verdicts(name, tables):
            print(f"{said}\n")
        sys.stdout.flush()
        captions: dict[str, list[Path]] = defaultdict(list)
        for each in (each for each in own if each.rule == "caption"):
            seed = f" (seed {each.wildcards['seed']})" if dataset.settings.seeds > 1 else ""
            captions[each.wildcards["experiment"] + seed].append(plan.outputs(each)["captions"])
        for model, files in sorted(captions.items()):
            if warning := one_caption_warning(name, model, files):
                print(f"posvc: warning: {warning}", file=sys.stderr)
