"""A table that is remembered is always what reading it again would give."""

import os
import shutil
from pathlib import Path

import pytest

from posvc.datasets import remembered
from posvc.datasets.fields import USUAL, Fields
from posvc.datasets.table import read_table
from posvc.errors import PosvcError
from posvc.store.digests import Digests

TABLE = """video,caption,other,split,start,end
café,"a ""dog"" 🐕",b,train,0.1,1:02.5
café,it runs,c,train,0.1,1:02.5
b.mp4,a cat,d,test,,
"""
FILE = Path("table/metadata.csv")


@pytest.fixture
def readings(tmp_path, monkeypatch):
    """Of the table, since it was remembered."""
    monkeypatch.chdir(tmp_path)
    FILE.parent.mkdir()
    FILE.write_text(TABLE, encoding="utf-8")
    plan()
    found = []
    monkeypatch.setattr(remembered, "read_table", lambda *a: found.append(a) or read_table(*a))
    return found


def plan(fields=USUAL):
    digests = Digests(Path("cache/fingerprints.json"))
    table = remembered.remembered_table(FILE.parent, fields, digests)
    digests.save()
    return table


def test_a_table_is_read_once(readings):
    assert plan() == read_table(FILE.parent)
    assert not readings


def test_other_bytes_count_whatever_their_size_and_date(readings):
    before = FILE.stat()
    FILE.write_text(TABLE.replace("cat", "cow"), encoding="utf-8")
    os.utime(FILE, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert plan().clips[1].captions == ("a cow",)
    assert len(list(Path("cache").iterdir())) == 1


def test_other_fields_and_other_places_count(readings):
    assert plan(Fields({"caption": "other"})).clips[1].captions == ("d",)
    plan()
    (FILE.parent / "inside").mkdir()
    FILE.rename(FILE.parent / "inside" / FILE.name)
    assert plan().clips[1].id == "inside/b"


def test_other_code_reads_it_again(readings, monkeypatch):
    code = Path(shutil.copytree(Path(remembered.__file__).parent, "code"))
    monkeypatch.setattr(remembered, "__file__", str(code / "remembered.py"))
    plan()
    assert not readings
    (code / "cells.py").write_text("")
    plan()
    assert readings


@pytest.mark.parametrize(
    "damage",
    [
        lambda held: b"",
        lambda held: held[:-9],
        lambda held: held.replace(b"a cat", b"a cow"),
        lambda held: held.replace(b'"version": 1', b'"version": 2'),
    ],
)
def test_a_damaged_or_newer_file_is_replaced(readings, damage):
    (file,) = Path("cache").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert plan() == plan() == read_table(FILE.parent)
    assert len(readings) == 1


def test_a_cache_that_cannot_be_written_costs_only_time(readings):
    shutil.rmtree("cache")
    Path("cache").touch()
    assert plan() == plan() == read_table(FILE.parent)
    assert len(readings) == 2


def test_a_table_that_is_edited_while_it_is_read_is_not_remembered(readings, monkeypatch):
    def edit_and_read(*arguments):
        FILE.write_text(TABLE.replace("cat", "cow"), encoding="utf-8")
        return read_table(*arguments)

    shutil.rmtree("cache")
    monkeypatch.setattr(remembered, "read_table", edit_and_read)
    plan()
    assert not Path("cache").exists()


def test_a_table_that_is_gone_is_missed(readings):
    FILE.unlink()
    with pytest.raises(PosvcError, match="There is no caption table"):
        plan()
