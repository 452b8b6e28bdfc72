# snakemake --profile profiles/slurm --config dataset=msvd
#
# Each rule in rules/ asks for its own GPU, memory and time. Memory doubles with each retry.
executor: slurm
jobs: 100
local-cores: 2
retries: 2
keep-going: true
latency-wait: 60

set-threads:
  decode: 2
  compute_flow: 4
  extract: 4
  tag: 4
  train_pos: 4
  train_xe: 4
  train_scst: 4
  caption: 2
  measure_tags: 2
  measure_control: 2
  trace: 1

# Name your site's account and partitions, and change any rule's request, like this:
#
# default-resources:
#   slurm_account: my-lab
#   slurm_partition: cpu
# set-resources:
#   extract: {slurm_partition: gpu, runtime: 240}
#   train_xe: {slurm_partition: gpu, mem_mb: 32000 * attempt}

# As in profiles/default, for when this profile takes its place.
rerun-triggers: mtime
rerun-incomplete: true
nolock: true
scheduler: greedy
