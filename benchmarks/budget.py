"""The budget of each of the papers' tables, as docs/performance.md has it. Nothing is timed."""

from posvc.checks.budget import Cost, estimate, hours
from posvc.datasets.releases import RELEASES
from posvc.extraction.disk import Footage, kept
from posvc.settings.load import Study, load_config, load_studies


def main() -> None:
    for dataset in RELEASES:
        (whole,) = load_studies(load_config({"dataset": dataset}))
        for table in whole.tables:
            (study,) = load_studies(load_config({"dataset": dataset, "tables": table}))
            print(_row(f"`{table}`", study))
        if len(whole.tables) > 1:
            print(_row("**All**", whole))


def _row(label: str, study: Study) -> str:
    footage = Footage.published(study.name)
    budget = estimate(study, footage, RELEASES[study.name].extent.training_captions)
    both = Cost.total([budget.video, budget.training])
    times = budget.video.gpu, budget.training.gpu, both.cores_beside, both.cores_alone
    sizes = (sum(map(footage.bytes_of, kept(study.recipes, keep))) for keep in ("all", "features"))
    disk = (f"{size / 1e9:,.0f}" for size in sizes)
    cells = study.name, label, str(budget.runs), *map(hours, times), *disk
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
