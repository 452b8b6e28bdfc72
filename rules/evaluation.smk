# Captions, their scores, and the other measurements of a trained model.


use rule _job as caption with:
    input:
        unpack(schedule.inputs("caption")),
    output:
        OUTPUTS["caption"],
    log:
        "results/{dataset}/logs/caption/{experiment}/seed-{seed}/{split}.log",
    threads: THREADS
    resources:
        slots=1,
        gpu=schedule.gpus("caption"),
        mem_mb=doubling(8000),
        runtime=120,


use rule _job as score with:
    input:
        unpack(schedule.inputs("score")),
    output:
        OUTPUTS["score"],
    log:
        "results/{dataset}/logs/score/{experiment}/seed-{seed}/{split}.log",
    resources:
        mem_mb=doubling(4000),
        runtime=60,


use rule _job as measure_tags with:
    input:
        unpack(schedule.inputs("measure_tags")),
    output:
        OUTPUTS["measure_tags"],
    log:
        "results/{dataset}/logs/measure_tags/{experiment}/seed-{seed}/{split}.log",
    threads: THREADS
    resources:
        slots=1,
        gpu=schedule.gpus("measure_tags"),
        mem_mb=doubling(8000),
        runtime=120,


use rule _job as measure_control with:
    input:
        unpack(schedule.inputs("measure_control")),
    output:
        OUTPUTS["measure_control"],
    log:
        "results/{dataset}/logs/measure_control/{experiment}/seed-{seed}/{split}.log",
    threads: THREADS
    resources:
        slots=1,
        gpu=schedule.gpus("measure_control"),
        mem_mb=doubling(8000),
        runtime=480,


use rule _job as trace with:
    input:
        unpack(schedule.inputs("trace")),
    output:
        OUTPUTS["trace"],
    log:
        "results/{dataset}/logs/trace/{experiment}/seed-{seed}/{split}.log",
    threads: THREADS
    resources:
        slots=1,
        gpu=schedule.gpus("trace"),
        mem_mb=doubling(8000),
        runtime=30,
