# From annotations to tags and a vocabulary.


use rule _job as corpus with:
    input:
        unpack(schedule.inputs("corpus")),
    output:
        OUTPUTS["corpus"],
    log:
        "results/{dataset}/logs/corpus.log",
    resources:
        mem_mb=doubling(2000),
        runtime=30,


use rule _job as tag with:
    input:
        unpack(schedule.inputs("tag")),
    output:
        OUTPUTS["tag"],
    log:
        "results/{dataset}/logs/tag.log",
    threads: THREADS
    resources:
        slots=1,
        mem_mb=doubling(8000),
        runtime=240,


use rule _job as vocabulary with:
    input:
        unpack(schedule.inputs("vocabulary")),
    output:
        OUTPUTS["vocabulary"],
    log:
        "results/{dataset}/logs/vocabulary.log",
    resources:
        mem_mb=doubling(2000),
        runtime=30,


localrules:
    corpus,
    vocabulary,
