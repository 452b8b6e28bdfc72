# Snakemake reads this by itself.

# One live view, in place of a record for each job. Add --verbose or -p to see those.
logger: [posvc]
# After a crash or kill -9, the same command carries on. posvc holds a lock of its own.
rerun-incomplete: true
nolock: true
scheduler: greedy
