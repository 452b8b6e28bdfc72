import platform
import subprocess
import sys

import pytest

REUSE = """
import resource, sys
from posvc.machine.memory import keep_freed_memory

if sys.argv[1] == "keep":
    keep_freed_memory()
b"x" * 2**26
before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
b"x" * 2**26
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators are left alone")
def test_a_large_block_is_used_again_without_page_faults():
    kept, fresh = (
        int(subprocess.check_output([sys.executable, "-c", REUSE, mode]))
        for mode in ("keep", "give back")
    )
    assert kept < fresh / 10
