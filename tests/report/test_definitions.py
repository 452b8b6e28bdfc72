"""The tables of config.yaml, held against the papers' own lists."""

import re
from pathlib import Path

import pytest
import yaml

from posvc.errors import PosvcError
from posvc.settings.parse import parse
from posvc.settings.tables import TableSettings

CONFIG = Path(__file__).parents[2] / "config.yaml"
GFN_STEPS = "encdec-f encdec-cg gfn encdec-f-i3d-m encdec-cg-i3d-m gfn-i3d-m"
ASGN_STEPS = "asgn-plain asgn-l asgn-la asgn asgn-rl"

# Table, dataset, the paper's own rows, their CIDEr, and how many other methods it lists.
PAPERS = [
    (
        "gfn-1",
        "msrvtt",
        "gfn-c3d-m gfn-i3d-m gfn-ir-c3d gfn-ir-i3d gfn gfn-rl",
        [46.7, 48.5, 48.6, 49.0, 48.7, 53.4],
        11,
    ),
    ("gfn-2", "msvd", "gfn gfn-rl", [88.7, 91.0], 6),
    ("gfn-3", "msrvtt", GFN_STEPS, [45.4, 48.4, 48.7, 45.1, 47.7, 48.5], 0),
    ("gfn-4", "msrvtt", "encdec-mcb encdec-mlb encdec-add encdec-cg", [46.3, 47.6, 46.3, 48.4], 0),
    ("gfn-activitynet", "activitynet", GFN_STEPS, [32.4, 36.7, 37.3, 34.3, 37.2, 38.4], 0),
    ("asgn-1", "msvd", ASGN_STEPS, [73.3, 76.2, 75.8, 77.6, 80.3], 0),
    ("asgn-1", "msrvtt", ASGN_STEPS, [43.9, 44.9, 44.8, 46.5, 49.0], 0),
    ("asgn-2", "msvd", "asgn-ensemble", [81.3], 7),
    ("asgn-3", "msrvtt", "asgn-ensemble", [50.5], 6),
    ("asgn-5", "msvd", "asgn-aa asgn-v asgn-n asgn", [75.6, 76.2, 77.3, 77.6], 0),
]


@pytest.fixture(scope="module")
def tables():
    definitions = yaml.safe_load(CONFIG.read_bytes())["table_definitions"]
    return parse(dict[str, TableSettings], definitions)


@pytest.mark.parametrize(("name", "dataset", "rows", "cider", "competitors"), PAPERS)
def test_a_table_has_the_papers_rows(tables, name, dataset, rows, cider, competitors):
    table = tables[name]
    assert list(table.rows) == rows.split()
    assert table.metrics[-4:] == ("Bleu_4", "METEOR", "ROUGE_L", "CIDEr")
    assert [row.published[dataset][-1] for row in table.rows.values()] == cider
    assert len((table.competitors or {}).get(dataset, {})) == competitors
    assert sum(row.against is None for row in table.rows.values()) == 1 + (rows == GFN_STEPS)


def test_the_other_kinds_are_there(tables):
    names = ["asgn-4", "asgn-figure-3", "control"]
    assert [(tables[name].kind, *tables[name].rows) for name in names] == [
        ("study", "asgn-plain", "asgn-l"),
        ("tags", "asgn"),
        ("control", "gfn", "gfn-control"),
    ]
    assert tables["asgn-4"].pairs == 150
    assert tables["asgn-1"].rows["asgn-plain"].misprint == {"msrvtt": "Bleu_4"}


def test_a_run_has_the_same_published_figures_in_every_table(tables):
    seen = {}
    for table in tables.values():
        for name, row in table.rows.items():
            for dataset, figures in (row.published or {}).items():
                for column, figure in zip(table.published_columns, figures, strict=True):
                    assert seen.setdefault((name, dataset, column), figure) == figure


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rows": {}}, "at least one row"),
        ({"metrics": None}, "needs 'metrics'"),
        ({"pairs": 5}, "needs 'pairs', and no other"),
        ({"kind": "study", "metrics": None, "pairs": 5}, "two rows, not 1"),
        ({"rows": {"a": {"label": "A", "against": "a"}}}, "not another row"),
        ({"rows": {"a": {"label": "A", "agianst": "b"}}}, "Did you mean 'against'?"),
        ({"rows": {"a": {"label": "A", "published": {"msvd": [1, 2]}}}}, "each of ['CIDEr']"),
        ({"competitors": {"msvd": {"Rival": []}}}, "'Rival: []' needs one figure"),
    ],
)
def test_a_wrong_definition_is_explained(change, message):
    table = {"title": "T", "kind": "scores", "metrics": ["CIDEr"], "rows": {"a": {"label": "A"}}}
    with pytest.raises(PosvcError, match=re.escape(message)):
        parse(TableSettings, table | change, "table_definitions.mine")
