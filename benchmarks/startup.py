"""How much of a finished run's time went on starting its jobs: python -m benchmarks.startup"""

import csv
from collections import defaultdict

from posvc.plan import layout


def main() -> None:
    rules = defaultdict(list)
    for path in (layout.STATE / "jobs").rglob("timing.tsv"):
        (row,) = csv.DictReader(path.read_text().splitlines(), delimiter="\t")
        rule = path.relative_to(layout.STATE / "jobs").parts[0]
        rules[rule].append((float(row["import_s"]), float(row["s"])))
    if not rules:
        raise SystemExit("No job has run in this folder. Run `make demo` first.")
    rules["all"] = [job for jobs in rules.values() for job in jobs]
    for rule, jobs in rules.items():
        starting, total = map(sum, zip(*jobs, strict=True))
        print(f"{rule:16}{len(jobs):4} jobs {total:8.1f} s, {starting:6.1f} s of it starting")


if __name__ == "__main__":
    main()
