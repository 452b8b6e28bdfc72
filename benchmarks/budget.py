"""The budget of each of the papers' tables, as docs/performance.md has it. Nothing is timed."""

from posvc.checks.budget import Cost, estimate, hours
from posvc.extraction.disk import Footage, kept
from posvc.settings.load import Study, load_config, load_studies

# The footage, and the training clips with their mean number of captions.
DATASETS = {
    "msvd": (Footage(1970, 5.3 * 3600, ((640, 360), (480, 360))), 1200, 41),
    "msrvtt": (Footage(10_000, 42 * 3600, ((320, 240),)), 6513, 20),
    "activitynet": (Footage(54_926, 488 * 3600, ((640, 360),)), 35_550, 1),
}


def main() -> None:
    for dataset in DATASETS:
        (whole,) = load_studies(load_config({"dataset": dataset}))
        for table in whole.tables:
            (study,) = load_studies(load_config({"dataset": dataset, "tables": table}))
            print(_row(f"`{table}`", study))
        if len(whole.tables) > 1:
            print(_row("**All**", whole))


def _row(label: str, study: Study) -> str:
    footage, clips, captions = DATASETS[study.name]
    budget = estimate(study, footage, [captions] * clips)
    both = Cost.total([budget.video, budget.training])
    times = budget.video.gpu, budget.training.gpu, both.cores_beside, both.cores_alone
    disk = sum(map(footage.bytes_of, kept(study.recipes, study.settings.keep)))
    cells = study.name, label, str(budget.runs), *map(hours, times), f"{disk / 1e9:.0f}"
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
