# snakemake --profile profiles/slurm --config dataset=msvd gpu_partition=gpu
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
  tag_references: 4
  train_pos: 4
  train_xe: 4
  train_scst: 4
  caption: 2
  measure_tags: 2
  measure_control: 2
  trace: 1

# Jobs that need a GPU go to the partition that the config key gpu_partition names. Name your site's
# account and its other partition, and change any rule's request, like this:
#
# default-resources:
#   slurm_account: my-lab
#   slurm_partition: cpu
# set-resources:
#   extract: {runtime: 240}
#   train_xe: {mem_mb: 32000 * attempt}

# As in profiles/default, for when this profile takes its place.
logger: [posvc]
rerun-triggers: [mtime, params]
ignore-incomplete: true
nolock: true
scheduler: greedy
