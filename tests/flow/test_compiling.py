import subprocess
import sys

import numba.core.caching
import numpy as np
from llvmlite import binding

from posvc.flow import tvl1
from posvc.flow.cpu import compiling

SECOND_PROCESS = """
import sys
import numpy as np
from posvc.flow import backends, tvl1
from posvc.flow.cpu.level import refine

backends._has_cuda_driver = lambda: False
tvl1(np.zeros((2, 24, 24), np.uint8))
assert refine.stats.cache_hits and not refine.stats.cache_misses
assert not {"torch", "cv2", "av", "pydantic"} & set(sys.modules)
"""


def test_a_later_process_compiles_nothing_and_imports_little():
    tvl1(np.zeros((2, 24, 24), np.uint8), "cpu")
    subprocess.run([sys.executable, "-c", SECOND_PROCESS], check=True)


def test_compiles_where_no_cache_can_be_written(monkeypatch):
    def refuse(self):
        raise PermissionError

    def double(number):
        return 2 * number

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", refuse)
    assert compiling.entry_point(double)(4) == 8


def test_another_processor_or_an_edited_kernel_gets_other_cache_files(monkeypatch, tmp_path):
    (tmp_path / "cpu").mkdir()
    (tmp_path / "parameters.py").write_text("")
    monkeypatch.setattr(compiling, "__file__", str(tmp_path / "cpu/compiling.py"))

    def cache_name():
        return compiling.entry_point(lambda: 0)._cache._impl.filename_base

    names = [cache_name(), cache_name()]
    (tmp_path / "cpu/warp.py").write_text("edited")
    names.append(cache_name())
    monkeypatch.setattr(binding, "get_host_cpu_name", lambda: "another")
    names.append(cache_name())
    assert names[0] == names[1]
    assert len(set(names)) == 3
