# From videos to features, in shards.


use rule _job as render_demo with:
    input:
        unpack(schedule.inputs("render_demo")),
    output:
        directory(OUTPUTS["render_demo"]),
    log:
        "results/{dataset}/logs/render_demo.log",
    resources:
        slots=1,
        mem_mb=doubling(2000),
        runtime=30,


use rule _job as decode with:
    input:
        unpack(schedule.inputs("decode")),
    output:
        OUTPUTS["decode"],
    log:
        "results/{dataset}/logs/decode/{variant}/{shard}.log",
    threads: THREADS
    resources:
        slots=1,
        mem_mb=doubling(4000),
        runtime=480,


use rule _job as compute_flow with:
    input:
        unpack(schedule.inputs("compute_flow")),
    output:
        OUTPUTS["compute_flow"],
    log:
        "results/{dataset}/logs/compute_flow/{variant}/{shard}.log",
    threads: THREADS
    resources:
        slots=1,
        gpu=schedule.gpus("compute_flow"),
        mem_mb=doubling(4000),
        runtime=1440,


use rule _job as extract with:
    input:
        unpack(schedule.inputs("extract")),
    output:
        OUTPUTS["extract"],
    log:
        "results/{dataset}/logs/extract/{variant}/{shard}.log",
    threads: THREADS
    resources:
        slots=1,
        gpu=schedule.gpus("extract"),
        mem_mb=doubling(8000),
        runtime=720,


# Lists every bad video at once, after the shards have done all that they can.
use rule _job as index_features with:
    input:
        unpack(schedule.inputs("index_features")),
    output:
        OUTPUTS["index_features"],
    log:
        "results/{dataset}/logs/index_features/{variant}.log",
    resources:
        mem_mb=doubling(2000),
        runtime=30,


localrules:
    index_features,
