"""Run every CPU benchmark, or those named: python -m benchmarks [NAME...]"""

import subprocess
import sys

from benchmarks.harness import data_folder

NAMES = ["flow", "features", "gfn_training", "asgn_training", "cider", "beam", "memory"]

if __name__ == "__main__":
    data_folder()
    failed = []
    for name in sys.argv[1:] or NAMES:
        print(f"\n== {name}", flush=True)
        # A process each, so that none inherits another's threads or memory.
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
            failed.append(name)
    sys.exit(f"These failed: {', '.join(failed)}" if failed else 0)
