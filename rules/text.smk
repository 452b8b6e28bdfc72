# From annotations to tags and a vocabulary. Training never reads a file that holds test captions,
# so editing one of those trains nothing.


tagger = setting("text.tagger")


rule corpus:
    """Gather the clips and captions of the train and val splits."""
    input:
        check=stamp_check("corpus"),
    output:
        corpus="results/{dataset}/text/corpus.json",
        stamp="results/{dataset}/.stamps/corpus.json",
    log:
        "results/{dataset}/logs/corpus.log",
    benchmark:
        "results/{dataset}/benchmarks/corpus.tsv"
    localrule: True
    conda:
        "../envs/posvc.yaml"
    threads: 1
    resources:
        mem_mb=doubling(2000),
        runtime=30,
    params:
        settings=tracked(captions=texts.captions),
        code=code_of("corpus"),
        clips=untracked(texts.clips),
    script:
        "../workflow_scripts/corpus.py"


rule tag:
    """Split those captions into words, and tag each word with its part of speech."""
    input:
        corpus=rules.corpus.output.corpus,
        model=outputs_of(rules.fetch.output.receipt, about(Dataset.download, tagger)),
        check=stamp_check("tag"),
    output:
        tagged="results/{dataset}/text/tagged.json",
        stamp="results/{dataset}/.stamps/tag.json",
    log:
        "results/{dataset}/logs/tag.log",
    benchmark:
        "results/{dataset}/benchmarks/tag.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        slots=1,
        mem_mb=doubling(8000),
        runtime=240,
    params:
        settings=tracked(tagger=about(Dataset.tagger_identity, tagger)),
        code=code_of("tag"),
        tagger=untracked(tagger),
    script:
        "../workflow_scripts/tag.py"


rule vocabulary:
    """Count the words, tags and templates of the train split."""
    input:
        corpus=rules.corpus.output.corpus,
        tagged=rules.tag.output.tagged,
        check=stamp_check("vocabulary"),
    output:
        vocabulary="results/{dataset}/text/vocabulary.json",
        stamp="results/{dataset}/.stamps/vocabulary.json",
    log:
        "results/{dataset}/logs/vocabulary.log",
    benchmark:
        "results/{dataset}/benchmarks/vocabulary.tsv"
    localrule: True
    conda:
        "../envs/posvc.yaml"
    threads: 1
    resources:
        mem_mb=doubling(2000),
        runtime=30,
    params:
        settings=tracked(min_count=setting("text.min_count")),
        code=code_of("vocabulary"),
    script:
        "../workflow_scripts/vocabulary.py"


rule references:
    """Gather the clips and captions against which one split is scored."""
    input:
        check=stamp_check("references"),
    output:
        corpus="results/{dataset}/text/{split}/corpus.json",
        stamp="results/{dataset}/.stamps/references/{split}.json",
    log:
        "results/{dataset}/logs/references/{split}.log",
    benchmark:
        "results/{dataset}/benchmarks/references/{split}.tsv"
    localrule: True
    conda:
        "../envs/posvc.yaml"
    threads: 1
    resources:
        mem_mb=doubling(2000),
        runtime=30,
    params:
        settings=tracked(captions=texts.captions),
        code=code_of("corpus"),
        clips=untracked(texts.clips),
    script:
        "../workflow_scripts/corpus.py"


rule tag_references:
    """Tag those references, for the tables about tags and control."""
    input:
        corpus=rules.references.output.corpus,
        model=outputs_of(rules.fetch.output.receipt, about(Dataset.download, tagger)),
        check=stamp_check("tag_references"),
    output:
        tagged="results/{dataset}/text/{split}/tagged.json",
        stamp="results/{dataset}/.stamps/tag_references/{split}.json",
    log:
        "results/{dataset}/logs/tag_references/{split}.log",
    benchmark:
        "results/{dataset}/benchmarks/tag_references/{split}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        slots=1,
        mem_mb=doubling(8000),
        runtime=240,
    params:
        settings=tracked(tagger=about(Dataset.tagger_identity, tagger)),
        code=code_of("tag"),
        tagger=untracked(tagger),
    script:
        "../workflow_scripts/tag.py"
