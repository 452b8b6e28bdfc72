"""Whoever changes a stage's code says whether its results change, and golden outputs check that."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from posvc.plan.fingerprints import PACKAGE, outline
from posvc.plan.results import settings_digest
from posvc.plan.versions import MODULES, STAGES, lock_of, read_lock
from posvc.settings.training import TrainingSettings
from tests.versions.outputs import outputs_of

GOLDEN = Path(__file__).with_name("golden.json")
RECORD = "POSVC_RECORD_GOLDEN"
OTHER_PYTHONS = {
    *filter(None, (shutil.which(f"python3.{minor}") for minor in range(11, 20))),
    *os.environ.get("POSVC_PYTHONS", "").split(),
}
# All the syntax whose tree or whose unparsed text has changed between supported Pythons.
AWKWARD = """
def f(a, /, *b, c=u"x", **d):
    return f"{a!r:>{c}} {d['k']:{a}{c}}" f'{b=}' "é\\N{EM DASH}", lambda: (yield), [*b, ""]
class C: pass
"""


def test_all_code_is_locked():
    tool = [sys.executable, PACKAGE.parent / "tools/lock_versions.py"]
    asked = subprocess.run(tool, capture_output=True, text=True)
    assert asked.returncode == 0, f"Run tools/lock_versions.py. {asked.stderr}"


@pytest.mark.parametrize("unit", [*STAGES, *MODULES])
def test_results_change_only_with_their_version(unit, tmp_path, request, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    golden, (version, _) = json.loads(GOLDEN.read_text()), read_lock(lock_of(unit))[unit]
    found = outputs_of(unit, tmp_path, request)
    if golden.get(unit, {}).get("version") != version:  # A version's outputs are recorded once.
        if RECORD not in os.environ:
            pytest.fail(f"{unit} has a new version. Run this test with {RECORD}=1.")
        rounded = [each if isinstance(each, str) else float(f"{each:.6g}") for each in found]
        golden[unit] = {"version": version, "outputs": rounded}
        lines = (f" {json.dumps(name)}: {json.dumps(entry)}" for name, entry in golden.items())
        GOLDEN.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    expected = golden[unit]["outputs"]
    if not isinstance(expected[0], str):  # Rounding decides when TV-L1 stops.
        expected = pytest.approx(expected, rel=2e-4, abs=0.05 if unit == "compute_flow" else 5e-4)
    assert found == expected, (
        f"The results of {unit} have changed. Mend that, or lock it with --changed."
    )


def test_a_fingerprint_is_the_same_on_every_python(tmp_path):
    (source := tmp_path / "awkward.py").write_text(AWKWARD, encoding="utf-8")
    assert outline(source)[0] == "9f85fcd8430e"
    script = (
        "import pathlib, sys; from posvc.plan.fingerprints import outline; "
        "print(*(outline(pathlib.Path(file))[0] for file in sys.argv[1:]))"
    )
    files = [source, *sorted(PACKAGE.glob("video/*.py"))]
    for python in OTHER_PYTHONS:
        if not subprocess.run([python, "-V"], capture_output=True).returncode:  # or pyenv's stub
            printed = subprocess.check_output([python, "-Bc", script, *files], cwd=PACKAGE.parent)
            assert printed.decode().split() == [outline(file)[0] for file in files], python


@pytest.mark.parametrize(
    ("one", "other"),
    [("x = 1", "x = 1.0"), ("f('', a)", "f(a)"), ("f(0, a)", "f(a, 0)"), ("{**a}", "{a}")],
)
def test_a_fingerprint_tells_code_apart(tmp_path, one, other):
    (tmp_path / "one.py").write_text(one)
    (tmp_path / "other.py").write_text(other)
    assert outline(tmp_path / "one.py") != outline(tmp_path / "other.py")


def test_a_new_option_changes_no_identity():
    """A setting at its default is left out. So changing a default needs a new version too."""
    assert settings_digest(TrainingSettings("adam", 0.1, 2, 1, 1, 1)) == "0ec57f28cdd8"
