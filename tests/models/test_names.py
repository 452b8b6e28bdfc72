"""No code outside a family's folder names it. Comments and docstrings may cite its paper."""

import ast
import re
from pathlib import Path

import pytest

import posvc
from posvc.settings.families import BUILT_IN

PACKAGE = Path(posvc.__file__).parent


def mentions(source, family):
    """The identifiers and strings that hold its name, but for the list of families."""
    name = f"(?i:{family.replace('-', '[-_ ]?')}(?!s))"  # transformers is a library
    waiting = [ast.parse(source)] if re.search(name, source) else []
    while waiting:
        match node := waiting.pop():
            case ast.Expr(ast.Constant()) | ast.Assign([ast.Name("BUILT_IN")]):
                continue
            case ast.keyword("trains_like"):  # the interface's way for one family to name another
                continue
            case ast.Constant(str(text)):  # as a word, since a SmolVLM is no family
                yield from re.findall(f"(?<![A-Za-z]){name}(?![a-z])", text)
            case _:
                own = (value for _, value in ast.iter_fields(node) if isinstance(value, str))
                yield from (each for each in own if re.search(name, each))
        waiting += ast.iter_child_nodes(node)


def test_a_name_is_found_wherever_code_holds_it():
    source = 'def f(gfn):\n  """As GFN."""\n  return x.is_gfn, GFN_TAGS, f"{x} gfn-rl", "agfn"'
    assert sorted(mentions(source, "gfn")) == ["GFN_TAGS", "gfn", "gfn", "is_gfn"]


@pytest.mark.parametrize("family", BUILT_IN)
def test_only_its_own_folder_names_a_family(family):
    home = PACKAGE.parent.joinpath(*BUILT_IN[family].split("."))
    outside = (file for file in PACKAGE.rglob("*.py") if not file.is_relative_to(home))
    found = [(file, each) for file in outside for each in mentions(file.read_text("utf-8"), family)]
    assert found == []
