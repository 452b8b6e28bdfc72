"""`posvc list` and `posvc clean`."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from posvc.cli.selection import ConfigFiles, Datasets, Experiments, Tables, user_config
from posvc.errors import PosvcError, printable
from posvc.files import expand_home

if TYPE_CHECKING:
    from posvc.plan.dataset import Dataset
    from posvc.settings.config import Config
    from posvc.upkeep.inventory import Item

MISSING = (
    "{} of the selected shards and runs are not stored. If you expected them to be, first check "
    "the config, and the paths of your data and weights.\n"
)
COSTLY = ("extract", "train_")
Results = Annotated[Path, Option(help="The results folder, if a module's prefix has moved it.")]


def list_stored(
    dataset: Datasets = None,
    configfile: ConfigFiles = None,
    tables: Tables = None,
    experiments: Experiments = None,
    results: Results = Path("results"),
) -> None:
    """Show every stored feature set and training run, and whether the config selects it."""
    from posvc.upkeep.inventory import inventory

    user = user_config(configfile, dataset=dataset, tables=tables, experiments=experiments)
    config, selected = _selected(user, results)
    for folder in sorted(results.glob("*/")):
        if items := inventory(folder, selected.get(folder.name), config):
            _show(folder, items)


def clean(
    dataset: Datasets = None,
    configfile: ConfigFiles = None,
    tables: Tables = None,
    experiments: Experiments = None,
    results: Results = Path("results"),
    delete: Annotated[bool, Option("--delete", help="Delete what is shown.")] = False,
) -> None:
    """Show what the config does not select among its datasets' stored results, or delete it."""
    from posvc.checks.preflight import lock_dataset
    from posvc.upkeep.inventory import inventory

    user = user_config(configfile, dataset=dataset, tables=tables, experiments=experiments)
    freed, spare = 0, []
    config, selected = _selected(user, results)
    for each in selected.values():
        if delete:
            lock_dataset(each)
        if items := [item for item in inventory(each.folder, each, config) if not item.selected]:
            _show(each.folder, items)
            spare += items
            if missing := sum(not r.exists() for r in each.stored if r.rule.startswith(COSTLY)):
                print(MISSING.format(missing))
    for item in spare:
        freed += item.size_alone
        if delete:
            item.delete()
    if not spare:
        print("The config selects all that is stored for its datasets.")
    elif delete:
        print(f"Deleted, which freed {_size(freed)}.")
    else:
        print(f"Nothing was deleted. Add --delete to remove these, which frees {_size(freed)}.")


def _selected(user: dict[str, Any], results: Path) -> tuple["Config", dict[str, "Dataset"]]:
    """Those that have a folder. What cannot be planned raises, and so is never taken for spare."""
    from posvc.checks.preflight import check_videos
    from posvc.plan.dataset import load_datasets
    from posvc.settings.load import load_config
    from posvc.store.digests import CACHE, Digests

    if not results.is_dir():
        raise PosvcError(f"There is no folder {results}. Go to the workflow's working folder.")
    datasets = load_datasets(config := load_config(user), results, Digests(CACHE))
    stored = {name: each for name, each in datasets.items() if each.folder.exists()}
    for each in stored.values():
        check_videos(each)
        read = [path for recipe in each.study.recipes for path in each.backbone_files(recipe)]
        read += [expand_home(t.model) for t in each.study.taggers if t.model and "/" in t.model]
        for path in (path for path in read if not path.exists()):
            raise PosvcError(
                f"{path} is missing, so what was made from it cannot be told. Put it back."
            )
    return config, stored


def _show(folder: Path, items: Sequence["Item"]) -> None:
    rows = [[f"{folder}/", "size", "date", "validation", "selected", "set apart by"]]
    for item in items:
        date = time.strftime("%Y-%m-%d %H:%M", time.localtime(item.date))
        selected = "yes" if item.selected else "no"
        rows.append([f"  {item.name}", _size(item.size), date, item.score, selected, item.remark])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(printable("  ".join(map(str.ljust, row, widths)).rstrip()))
    print()


def _size(count: int) -> str:
    from tqdm import tqdm

    return tqdm.format_sizeof(count, "B")
