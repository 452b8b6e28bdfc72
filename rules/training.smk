# The three stages of training, and the model folders that come of them.


use rule _job as train_pos with:
    input:
        unpack(schedule.inputs("train_pos")),
    output:
        OUTPUTS["train_pos"],
    log:
        "results/{dataset}/logs/train_pos/{run}/seed-{seed}.log",
    threads: THREADS
    resources:
        slots=1,
        gpu=schedule.gpus("train_pos"),
        mem_mb=doubling(16000),
        runtime=720,


use rule _job as train_xe with:
    input:
        unpack(schedule.inputs("train_xe")),
    output:
        OUTPUTS["train_xe"],
    log:
        "results/{dataset}/logs/train_xe/{run}/seed-{seed}.log",
    threads: THREADS
    resources:
        slots=1,
        gpu=schedule.gpus("train_xe"),
        mem_mb=doubling(16000),
        runtime=1440,


use rule _job as train_scst with:
    input:
        unpack(schedule.inputs("train_scst")),
    output:
        OUTPUTS["train_scst"],
    log:
        "results/{dataset}/logs/train_scst/{run}/seed-{seed}.log",
    threads: THREADS
    resources:
        slots=1,
        gpu=schedule.gpus("train_scst"),
        mem_mb=doubling(16000),
        runtime=1440,


use rule _job as publish with:
    input:
        unpack(schedule.inputs("publish")),
    output:
        directory(OUTPUTS["publish"]),
    log:
        "results/{dataset}/logs/publish/{experiment}/seed-{seed}.log",
    resources:
        mem_mb=doubling(1000),
        runtime=30,


localrules:
    publish,
