# Snakemake reads this by itself.

# One live view, in place of a record for each job. Add --verbose or -p to see those.
logger: [posvc]
# A result is named by what made it, and is written whole or not at all. So none is ever out of date
# or incomplete, and after kill -9 the same command carries on. posvc holds a lock of its own.
rerun-triggers: [mtime, params]
ignore-incomplete: true
nolock: true
scheduler: greedy
