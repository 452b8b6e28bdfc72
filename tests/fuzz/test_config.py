"""Whatever a config holds, the loader ends in settings or in a PosvcError."""

from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from posvc.errors import PosvcError
from posvc.models.folder.finished import open_model
from posvc.settings.load import load_config, load_studies, workflow_folder
from posvc.settings.reading import read_yaml

DEFAULTS = read_yaml(workflow_folder() / "config.yaml")
SAMPLE = b"""dataset: mine
datasets:
  mine: &mine {format: table, videos: clips/, captions: "c.csv", preset: light, seeds: 2}
  other: {<<: *mine, splits: [val]}
experiment_definitions:
  wide:
    like: gfn
    training: {xe: {learning_rate: 2.0e-4}}
"""
PIECES = [
    *b"& * &a *a *mine <<: ? : - , [ ] { } ' \" \\ | > # % = ~ --- ... \xff \xef\xbb\xbf".split(),
    *b"!!int !!float !!bool !!set !!omap !!pairs !!binary !!timestamp !!map !!seq !x".split(),
    *b"null no .nan .inf 0x 0o9 1:2 1e999 2020-02-31 \\0 \\ud800 \\UFFFFFFFF %YAML".split(),
    *(b"\n", b"\t", b" ", b"\r", b"\0", b"\n  "),
]


def places(value, path=()):
    yield path, value
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from places(inner, (*path, key))


def places_under(path, value):
    return [found for found, _ in places(value, path)]


DATASET = DEFAULTS["dataset_defaults"] | DEFAULTS["presets"]["light"] | DEFAULTS["datasets"]["demo"]
WORDS = sorted(
    {word for path, value in places(DEFAULTS) for word in (*path, value) if isinstance(word, str)}
)
scalars = st.one_of(
    st.sampled_from(WORDS),
    st.sampled_from([None, True, 0, -1, 1, 3, 10**9, 10**30, "", "*", "[", "~x", "a.py:B"]),
    st.floats(),
    st.text(max_size=5),
    st.dates(),
    st.binary(max_size=3),
)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(scalars, inner, max_size=3),
    max_leaves=5,
)
paths = st.one_of(
    *(st.sampled_from(places_under((key,), value)) for key, value in DEFAULTS.items()),
    st.sampled_from(places_under(("datasets", "demo"), DATASET)),
    st.tuples(
        st.just("experiment_definitions"),
        st.sampled_from(["gfn", "asgn", "new"]),
        st.sampled_from(["like", "model", "streams", "architecture", "training", "search"]),
    ),
)
experiments = st.fixed_dictionaries(
    {"like": st.sampled_from([None, "gfn", "new"])},
    optional={
        **dict.fromkeys(["start_from", "model_folder", "predictions"], values),
        "sweep": st.dictionaries(
            st.sampled_from(["search.beam", "scst", "streams", "start_from", "training", ".", ""]),
            st.lists(values, max_size=2) | values,
            max_size=2,
        ),
    },
)
edits = st.tuples(st.integers(0, len(SAMPLE)), st.integers(0, 8), st.sampled_from(PIECES))


@given(st.lists(edits, min_size=1, max_size=5))
def test_a_damaged_file(tmp_path_factory, changes):
    content = SAMPLE
    for start, length, piece in changes:
        content = content[:start] + piece + b" " * (length % 2) + content[start + length :]
    path = tmp_path_factory.getbasetemp() / "fuzzed.yaml"
    path.write_bytes(content)
    with suppress(PosvcError):
        assert load_studies(load_config(read_yaml(path)))


@given(paths, st.lists(st.sampled_from(WORDS), max_size=1), values)
def test_any_value_at_any_key(path, deeper, value):
    for key in reversed((*path, *deeper)):
        value = {key: value}
    with suppress(PosvcError):
        assert load_studies(load_config(value))


@given(experiments)
def test_any_sweep_folder_or_file(definition):
    config = {"experiments": "new", "experiment_definitions": {"new": definition}}
    with suppress(PosvcError):
        assert load_studies(load_config(config), open_model)
