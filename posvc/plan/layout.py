"""Where every rule's outputs go. The rules and the planner both read it from here."""

from collections.abc import Mapping
from pathlib import Path

RESULTS = Path("results")
STATE = RESULTS / ".posvc"
FILE_MEMO = STATE / "files.json"
CODE_RECORD = STATE / "code.json"

_DATASET = "results/{dataset}"
_CAPTIONS = _DATASET + "/captions/{experiment}/seed-{seed}/{split}"
_RUN_FILES = ("model.safetensors", "vocabulary.json", "recipe.json", "history.json")
_TABLE_FORMS = ("json", "md", "tex", "csv")


def _run(stage: str) -> list[str]:
    return [f"{_DATASET}/runs/{stage}/{{run}}/seed-{{seed}}/{file}" for file in _RUN_FILES]


OUTPUTS: dict[str, list[str]] = {
    "fetch": ["results/.posvc/fetched/{download}"],
    "render_demo": [_DATASET + "/videos"],
    "decode": [_DATASET + "/frames/{variant}/shard-{shard}.h5"],
    "compute_flow": [_DATASET + "/flow/{variant}/shard-{shard}.h5"],
    "extract": [
        _DATASET + "/features/{variant}/sequences-{shard}.h5",
        _DATASET + "/features/{variant}/maps-{shard}.h5",
    ],
    "index_features": [_DATASET + "/features/{variant}/index.json"],
    "corpus": [_DATASET + "/text/corpus.json"],
    "tag": [_DATASET + "/text/tagged.json"],
    "vocabulary": [_DATASET + "/text/vocabulary.json"],
    "train_pos": _run("pos"),
    "train_xe": _run("xe"),
    "train_scst": _run("scst"),
    "publish": [_DATASET + "/models/{experiment}/seed-{seed}"],
    "caption": [_CAPTIONS + ".json"],
    "score": [_CAPTIONS + ".scores.json"],
    "measure_tags": [_CAPTIONS + ".tags.json"],
    "measure_control": [_CAPTIONS + ".control.json"],
    "trace": [_CAPTIONS + ".trace.json"],
    "scoreboard": [_DATASET + "/scores.csv"],
    "table": [f"{_DATASET}/tables/{{table}}.{form}" for form in _TABLE_FORMS],
    "gallery": [_DATASET + "/gallery.json"],
    "write_report": [_DATASET + "/report.html"],
}


def outputs(rule: str, wildcards: Mapping[str, object]) -> list[Path]:
    return [Path(pattern.format_map(wildcards)) for pattern in OUTPUTS[rule]]


def output(rule: str, wildcards: Mapping[str, object]) -> Path:
    return Path(OUTPUTS[rule][0].format_map(wildcards))


def ticket(rule: str, wildcards: Mapping[str, object], key: str) -> Path:
    return STATE.joinpath("jobs", rule, *map(str, wildcards.values()), f"{key}.json")
