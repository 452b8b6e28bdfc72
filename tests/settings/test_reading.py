import json
import re
import subprocess
import sys

import pytest
from snakemake.common.configfile import load_configfile

from posvc.errors import PosvcError
from posvc.settings.load import load_config, load_studies, workflow_folder
from posvc.settings.reading import read_own, read_yaml


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "mine.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_yaml(path)

    return read


def bomb(form):
    levels = [f"l{n + 1}: &l{n + 1} {form.format(', '.join([f'*l{n}'] * 9))}" for n in range(12)]
    return "\n".join(["l0: &l0 {a: 1}", *levels])


REFUSED = {
    "Latin-1": ("title: café".encode("latin-1"), "not UTF-8 text. Save it as UTF-8"),
    "UTF-16": ("dataset: msvd".encode("utf-16"), "not UTF-8 text. Save it as UTF-8"),
    "alias bomb": (bomb("[{}]"), "over 100,000 values"),
    "merge bomb": (bomb("{{<<: [{}]}}"), "over 100,000 values"),
    "recursion": ("a: &a {b: *a}", "an alias holds itself"),
    "deep YAML": ("- " * 400_000, "over 50 levels"),
    "deep JSON": ("[" * 500 + "]" * 500, "over 50 levels"),
    "huge": ("#" * 1_000_001, "over 1,000,000 bytes"),
    "long value": ("\na: " + "1:" * 400_000 + "1", "line 2: a value is over 10,000"),
    "long number": ("a: {b: 0x" + "f" * 5000 + "}", "over 18 digits, at 'a.b'"),
    "false key": ("datasets: {no: {}}", "reads as False and not as text, under 'datasets'"),
    "list key": ("[a]: 1", "unhashable key"),
    "date": ("a: 2020-13-45", "Put it in quotes"),
    "NUL": ('a: "\\0"', "stands for no character, at 'a'"),
    "tab": ("a:\n\tb: 1", "line 2, is not valid YAML or JSON"),
    "no-break space": ("a:\xa01\nb: 2", "no-break space"),
    "fence": ("```yaml\na: 1\n```", "Remove the lines of ```"),
    "JSON comment": ('{\n// why\n"a": 1}', "JSON has no comments"),
    "empty": ("# nothing", "must hold keys and values"),
    "code": ("a: !!python/name:os.getcwd", "could not determine a constructor"),
    "list": ("- a", "must hold keys and values"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_file_is_named_with_its_fault(read, case):
    content, message = REFUSED[case]
    with pytest.raises(PosvcError, match=rf"mine\.yaml.*{re.escape(message)}"):
        read(content)


@pytest.mark.parametrize(
    ("content", "key", "line"),
    [
        ("datasets:\n  a: 1\nuse_gpu: no\ndatasets:\n", "datasets", 4),
        ("a:\n- b: 1\n  'b': 2", "b", 3),
        ("2024: a\n'2024': b", "2024", 2),
        ("1.1: a\n1.10: b", "1.1", 2),
        ("a: &a {x: 1}\nb:\n  <<: *a\n  <<: *a", "<<", 4),
        ("a: &a {x: 1}\nb:\n  <<: *a\n  y: 1\n  y: 2", "y", 5),
        ('{\n\t"a": 1,\n\t"a": 2\n}', "a", 3),
    ],
)
def test_a_repeated_key_is_named_with_its_line(read, content, key, line):
    with pytest.raises(PosvcError, match=f'mine.yaml has the key "{key}" twice.* line {line}. '):
        read(content)


def test_values_are_those_that_snakemake_reads(read, tmp_path):
    """YAML 1.2, and ruamel.yaml's 1.1, read most of these in another way."""
    found = read("a: [no, on, y, 010, 0o10, 1e-4, 1:30, 1_000, 2020-01-02]\nn: 1")
    assert found == load_configfile(tmp_path / "mine.yaml")
    assert found["a"][:7] == [False, True, "y", 8, "0o10", "1e-4", 90]


def test_a_merge_may_be_overridden(read):
    text = "a: &a {x: 1, y: 2}\nb: &b {<<: *a, x: 3}\nc: {<<: [*b, *a], y: 4}"
    assert read(text)["c"] == {"x": 3, "y": 4}


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(read):
    assert read("\ufeffa: café\r\n2024: 1\r\n") == {"a": "café", "2024": 1}


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_json_is_read_as_json(read, mark):
    content = {"title": "\U0001f600", "rate": 1e-05}
    assert read(mark + json.dumps(content, indent="\t")) == content


def test_the_defaults_read_as_snakemake_reads_them():
    path = workflow_folder() / "config.yaml"
    assert read_own(path) == read_yaml(path) == load_configfile(path)


CHAIN = {f"e{n}": {"like": f"e{n + 1}"} for n in range(2000)}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"dataset_defaults": {"seeds": 10**9}}, "seeds: Input should be less than or equal to"),
        ({"experiment_definitions": {"gfn": {"members": 10**9}}}, "members: Input should be less"),
        ({"presets": {"paper": {"gfn": {"hidden_size": 10**9}}}}, "hidden_size: Input should be"),
        ({"experiment_definitions": CHAIN}, "chain of over 100"),
        ({"datasets": {None: {}}}, "reads as None"),
        ({"datasets": {"x" * 300: {}}}, "becomes a file name"),
    ],
)
def test_a_config_from_snakemakes_parser_has_the_same_limits(config, message):
    with pytest.raises(PosvcError, match=message):
        load_studies(load_config(config))


def test_settings_import_where_pydantic_is_not_installed():
    program = (
        "import sys; sys.modules.update(pydantic=None, annotated_types=None, yaml=None);"
        "import posvc.settings.backbones, posvc.settings.training;"
        "from posvc.settings.video import FlowSettings;"
        "print(FlowSettings('cpu', False, 25, 256).frames.colour)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=workflow_folder())
    assert printed.strip() == b"grey"
