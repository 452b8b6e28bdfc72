"""Running the Java tools that come with pycocoevalcap."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from posvc.errors import PosvcError

_CURE = (
    "Install one: 'apt install default-jre-headless', 'conda install -c conda-forge openjdk' or "
    "'brew install openjdk'."
)
# METEOR cannot read its own numbers where the decimal mark is a comma.
_LOCALE = "-Duser.language=en -Duser.country=US -Dfile.encoding=UTF-8 -Dstdout.encoding=UTF-8"
# These runs are too short for the optimising compiler to pay.
_QUICK = ("-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Xmx2G")


def java_problem() -> str | None:
    if not shutil.which("java"):
        return f"Scoring needs a Java runtime, and there is no 'java' on the PATH. {_CURE}"
    run = subprocess.run(["java", "-version"], capture_output=True, check=False)
    if run.returncode:
        return f"Scoring needs a Java runtime, and 'java' does not start: {_said(run)} {_CURE}"
    return None


def tool_file(name: str) -> Path:
    """A file in pycocoevalcap's installed folder."""
    spec = find_spec("pycocoevalcap")
    if not spec or not spec.submodule_search_locations:
        raise PosvcError("Scoring needs pycocoevalcap. Run: pip install pycocoevalcap")
    return Path(next(iter(spec.submodule_search_locations))) / name


def run_java(jar: Path, arguments: Sequence[str], lines: Sequence[str]) -> list[str]:
    """Pipe `lines` through a tool that answers each with one line. Nothing is written to disk."""
    if not shutil.which("java"):
        raise PosvcError(java_problem())
    # Java reads _JAVA_OPTIONS last, so only there can the locale be sure to hold.
    options = f"{os.environ.get('_JAVA_OPTIONS', '')} {_LOCALE}"
    run = subprocess.run(
        ["java", *_QUICK, "-cp", jar.name, *arguments],
        input="".join(f"{line}\n" for line in lines).encode(errors="replace"),
        capture_output=True,
        cwd=jar.parent,
        env={**os.environ, "_JAVA_OPTIONS": options, "LC_ALL": "C.UTF-8"},
        check=False,
    )
    answers = [line.decode(errors="replace") for line in run.stdout.splitlines()]
    if run.returncode or len(answers) != len(lines):
        raise PosvcError(
            f"{jar.name} answered {len(answers)} of {len(lines)} lines, and ended with status "
            f"{run.returncode}: {_said(run)} Check that Java runs, with 2 GB of memory free."
        )
    return answers


def _said(run: subprocess.CompletedProcess[bytes]) -> str:
    return " ".join((run.stderr + run.stdout[-200:]).decode(errors="replace").split())[-600:]
