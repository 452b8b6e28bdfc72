# Snakemake reads this by itself.

# Tickets decide what is stale (docs/workflow.md). The other triggers would only add reruns.
rerun-triggers: mtime
# After a crash or kill -9, the same command carries on. posvc holds a lock of its own.
rerun-incomplete: true
nolock: true
scheduler: greedy
