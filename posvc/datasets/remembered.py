"""A caption table is read once for as long as its bytes, and the code that reads it, stay."""

import sys
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from posvc.datasets.annotations import Annotations
from posvc.datasets.clips import Clip
from posvc.datasets.fields import Fields
from posvc.datasets.table import read_table, table_files
from posvc.files import hash_file
from posvc.store.digests import Digests


def remembered_table(path: Path, fields: Fields, digests: Digests) -> Annotations:
    def key() -> object:
        files = {str(file): hash_file(file) for file in table_files(path)}
        code = [hash_file(file) for file in sorted(Path(__file__).parent.glob("*.py"))]
        library = any(file.lower().endswith(".parquet") for file in files) and version("pyarrow")
        return [files, fields, code, sys.version, library]

    name = f"{path} {fields.options}"  # Those name the dataset, and two may share a table.
    return _unpacked(digests.remembered(name, key, lambda: _packed(read_table(path, fields))))


def _packed(table: Annotations) -> dict[str, Any]:
    clips = [(c.id, c.video, c.split, c.captions, c.start, c.end) for c in table.clips]
    return {"clips": clips, "split_by": table.split_by, "rows": table.rows}


def _unpacked(table: Mapping[str, Any]) -> Annotations:
    clips = [
        Clip(name, video, split, tuple(captions), start, end)
        for name, video, split, captions, start, end in table["clips"]
    ]
    return Annotations(clips, split_by=table["split_by"], rows=table["rows"])
