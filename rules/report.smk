# scores.csv, the tables and the report.


rule scoreboard:
    """List the scores of every selected experiment, seed and split, and of each of their clips."""
    input:
        gathered=plan.gathered("scoreboard"),
        selected=plan.selected("scoreboard"),
    output:
        scores=report(
            "results/{dataset}/scores.csv",
            category="{dataset}",
            labels={"result": "scores"},
        ),
        predictions="results/{dataset}/predictions.csv",
        shown=touch("results/{dataset}/.selected/scoreboard/shown"),
    log:
        "results/{dataset}/logs/scoreboard.log",
    benchmark:
        "results/{dataset}/benchmarks/scoreboard.tsv"
    localrule: True
    conda:
        "../envs/posvc.yaml"
    params:
        settings=plan.settings("scoreboard"),
    script:
        "../workflow_scripts/scoreboard.py"


rule table:
    """Make one table, with intervals and paired tests, from the files that its kind reads."""
    input:
        gathered=plan.gathered("table"),
        selected=plan.selected("table"),
    output:
        data="results/{dataset}/tables/{table}.json",
        markdown="results/{dataset}/tables/{table}.md",
        latex="results/{dataset}/tables/{table}.tex",
        csv=report(
            "results/{dataset}/tables/{table}.csv",
            category="{dataset}",
            labels={"result": "{table}"},
        ),
        shown=touch("results/{dataset}/.selected/table/{table}/shown"),
    log:
        "results/{dataset}/logs/table/{table}.log",
    benchmark:
        "results/{dataset}/benchmarks/table/{table}.tsv"
    localrule: True
    conda:
        "../envs/posvc.yaml"
    params:
        settings=plan.settings("table"),
    script:
        "../workflow_scripts/table.py"


rule gallery:
    """Take small pictures of a few clips and of their flow."""
    input:
        selected=plan.selected("gallery"),
    output:
        gallery="results/{dataset}/gallery.json",
        shown=touch("results/{dataset}/.selected/gallery/shown"),
    log:
        "results/{dataset}/logs/gallery.log",
    benchmark:
        "results/{dataset}/benchmarks/gallery.tsv"
    conda:
        "../envs/posvc.yaml"
    resources:
        **asking(mem_mb=4000, runtime=60),
    params:
        settings=plan.settings("gallery"),
    script:
        "../workflow_scripts/gallery.py"


rule previews:
    """Make small playable copies of the clips that the report shows first."""
    input:
        gathered=plan.gathered("previews"),
        selected=plan.selected("previews"),
    output:
        previews="results/{dataset}/previews.json",
        shown=touch("results/{dataset}/.selected/previews/shown"),
    log:
        "results/{dataset}/logs/previews.log",
    benchmark:
        "results/{dataset}/benchmarks/previews.tsv"
    conda:
        "../envs/posvc.yaml"
    resources:
        **asking(mem_mb=4000, runtime=60),
    params:
        settings=plan.settings("previews"),
    script:
        "../workflow_scripts/previews.py"


rule copy_clips:
    """Make a small playable copy of every clip, for the report to find beside it."""
    input:
        selected=plan.selected("copy_clips"),
    output:
        folder=directory("results/{dataset}/playable"),
        shown=touch("results/{dataset}/.selected/copy_clips/shown"),
    log:
        "results/{dataset}/logs/copy_clips.log",
    benchmark:
        "results/{dataset}/benchmarks/copy_clips.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        **asking(mem_mb=4000, runtime=480),
    params:
        settings=plan.settings("copy_clips"),
    script:
        "../workflow_scripts/copy_clips.py"


rule constant_sentence:
    """Choose one sentence by the training captions, and score it as every clip's caption."""
    input:
        corpus=rules.corpus.output.corpus,
        references=rules.references.output.corpus,
        selected=plan.selected("constant_sentence"),
    output:
        captions="results/{dataset}/constant-sentence/{split}.json",
        scores="results/{dataset}/constant-sentence/{split}.scores.json",
        shown=touch("results/{dataset}/.selected/constant_sentence/{split}/shown"),
    log:
        "results/{dataset}/logs/constant_sentence/{split}.log",
    benchmark:
        "results/{dataset}/benchmarks/constant_sentence/{split}.tsv"
    conda:
        "../envs/posvc.yaml"
    resources:
        **asking(mem_mb=4000, runtime=60),
    params:
        settings=plan.settings("constant_sentence"),
    script:
        "../workflow_scripts/constant_sentence.py"


rule write_report:
    """Write one web page with the tables, the curves and the clips."""
    input:
        gathered=plan.gathered("write_report"),
        selected=plan.selected("write_report"),
    output:
        page=report(
            "results/{dataset}/report.html",
            category="{dataset}",
            labels={"result": "report"},
        ),
        shown=touch("results/{dataset}/.selected/write_report/shown"),
    log:
        "results/{dataset}/logs/write_report.log",
    benchmark:
        "results/{dataset}/benchmarks/write_report.tsv"
    localrule: True
    conda:
        "../envs/posvc.yaml"
    params:
        settings=plan.settings("write_report"),
    script:
        "../workflow_scripts/write_report.py"
