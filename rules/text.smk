# From annotations to tags and a vocabulary. Training never reads a file that holds test captions,
# so editing one of those trains nothing.


rule corpus:
    """Gather the clips and captions of the train and val splits."""
    input:
        selected=plan.selected("corpus"),
    output:
        corpus="results/{dataset}/text/corpus.json",
        shown=touch("results/{dataset}/.selected/corpus/shown"),
    log:
        "results/{dataset}/logs/corpus.log",
    benchmark:
        "results/{dataset}/benchmarks/corpus.tsv"
    localrule: True
    conda:
        "../envs/posvc.yaml"
    params:
        settings=plan.settings("corpus"),
    script:
        "../workflow_scripts/corpus.py"


rule tag:
    """Split those captions into words, and tag each word with its part of speech."""
    input:
        corpus=plan.corpus,
        model=plan.downloaded(),
        selected=plan.selected(),
    output:
        tagged="results/{dataset}/text/tagged-{text}.json",
    log:
        "results/{dataset}/logs/tag/{text}.log",
    benchmark:
        "results/{dataset}/benchmarks/tag/{text}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        **asking(mem_mb=8000, runtime=240),
    params:
        settings=plan.settings(),
    script:
        "../workflow_scripts/tag.py"


rule vocabulary:
    """Count the words, tags and templates of the train split."""
    input:
        corpus=plan.corpus,
        tagged=plan.tagged,
        selected=plan.selected("vocabulary"),
    output:
        vocabulary="results/{dataset}/text/vocabulary.json",
        shown=touch("results/{dataset}/.selected/vocabulary/shown"),
    log:
        "results/{dataset}/logs/vocabulary.log",
    benchmark:
        "results/{dataset}/benchmarks/vocabulary.tsv"
    localrule: True
    conda:
        "../envs/posvc.yaml"
    params:
        settings=plan.settings("vocabulary"),
    script:
        "../workflow_scripts/vocabulary.py"


rule references:
    """Gather the clips and captions against which one split is scored."""
    input:
        selected=plan.selected("references"),
    output:
        corpus="results/{dataset}/text/{split}/corpus.json",
        shown=touch("results/{dataset}/.selected/references/{split}/shown"),
    log:
        "results/{dataset}/logs/references/{split}.log",
    benchmark:
        "results/{dataset}/benchmarks/references/{split}.tsv"
    localrule: True
    conda:
        "../envs/posvc.yaml"
    params:
        settings=plan.settings("references"),
    script:
        "../workflow_scripts/corpus.py"


rule tag_references:
    """Tag those references, for the tables about tags and control."""
    input:
        corpus=plan.corpus,
        model=plan.downloaded(),
        selected=plan.selected(),
    output:
        tagged="results/{dataset}/text/{split}/tagged-{text}.json",
    log:
        "results/{dataset}/logs/tag_references/{split}/{text}.log",
    benchmark:
        "results/{dataset}/benchmarks/tag_references/{split}/{text}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        **asking(mem_mb=8000, runtime=240),
    params:
        settings=plan.settings(),
    script:
        "../workflow_scripts/tag.py"
