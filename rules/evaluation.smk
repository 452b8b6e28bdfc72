# Captions, their scores, and the other measurements of a trained model.

studies = [dataset.study for dataset in datasets.values()]
PREDICTIONS = any_of(name for s in studies for name in s.experiments.keys() - s.models)
has_bert_score = lambda w: "BERTScore" in datasets[w.dataset].settings.learned_metrics


rule caption:
    """Caption every clip of a split."""
    input:
        model=rules.publish.output.model,
        features=plan.features,
        selected=plan.selected("caption"),
    output:
        captions="results/{dataset}/captions/{experiment}/seed-{seed}/{split}.json",
        shown=touch(
            "results/{dataset}/.selected/caption/{experiment}/seed-{seed}/{split}/shown"
        ),
    log:
        "results/{dataset}/logs/caption/{experiment}/seed-{seed}/{split}.log",
    benchmark:
        "results/{dataset}/benchmarks/caption/{experiment}/seed-{seed}/{split}.tsv"
    wildcard_constraints:
        experiment=f"(?!{PREDICTIONS}/){NAME}",
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        **asking(mem_mb=8000, runtime=120, gpu=True),
    params:
        settings=plan.settings("caption"),
    script:
        "../workflow_scripts/caption.py"


rule import_predictions:
    """Take a split's captions from somebody else's file. It shares the outputs of `caption`."""
    input:
        selected=plan.selected("import_predictions"),
    output:
        captions="results/{dataset}/captions/{experiment}/seed-{seed}/{split}.json",
        shown=touch(
            "results/{dataset}/.selected/caption/{experiment}/seed-{seed}/{split}/shown"
        ),
    log:
        "results/{dataset}/logs/import_predictions/{experiment}/seed-{seed}/{split}.log",
    benchmark:
        "results/{dataset}/benchmarks/import_predictions/{experiment}/seed-{seed}/{split}.tsv"
    wildcard_constraints:
        experiment=PREDICTIONS,
    localrule: True
    conda:
        "../envs/posvc.yaml"
    params:
        settings=plan.settings("import_predictions"),
    script:
        "../workflow_scripts/import_predictions.py"


rule embed_clips:
    """Show a split's frames to FrameScore's network, once for all experiments."""
    input:
        weights=plan.downloaded("embed_clips"),
        selected=plan.selected("embed_clips"),
    output:
        vectors="results/{dataset}/clip-vectors/{split}.npz",
        shown=touch("results/{dataset}/.selected/embed_clips/{split}/shown"),
    log:
        "results/{dataset}/logs/embed_clips/{split}.log",
    benchmark:
        "results/{dataset}/benchmarks/embed_clips/{split}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        **asking(mem_mb=8000, runtime=480, gpu=True),
    params:
        settings=plan.settings("embed_clips"),
    script:
        "../workflow_scripts/embed_clips.py"


rule score:
    """Score those captions with pycocoevalcap and the other metrics, clip by clip."""
    input:
        # By name alone, since either of the two rules above may write it.
        captions="results/{dataset}/captions/{experiment}/seed-{seed}/{split}.json",
        references=plan.corpus,
        training=plan.needed("score", "corpus", "corpus"),
        vectors=plan.needed("score", "embed_clips", "vectors"),
        weights=plan.downloaded("score"),
        selected=plan.selected("score"),
    output:
        scores="results/{dataset}/captions/{experiment}/seed-{seed}/{split}.scores.json",
        shown=touch(
            "results/{dataset}/.selected/score/{experiment}/seed-{seed}/{split}/shown"
        ),
    log:
        "results/{dataset}/logs/score/{experiment}/seed-{seed}/{split}.log",
    benchmark:
        "results/{dataset}/benchmarks/score/{experiment}/seed-{seed}/{split}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: lambda wildcards: THREADS if has_bert_score(wildcards) else 1
    resources:
        **asking(mem_mb=4000, runtime=240, gpu=has_bert_score),
    params:
        settings=plan.settings("score"),
    script:
        "../workflow_scripts/score.py"


rule measure_tags:
    """Measure how well a model predicts the tags of the references."""
    input:
        model=rules.publish.output.model,
        features=plan.features,
        references=plan.corpus,
        tagged=plan.tagged,
        selected=plan.selected("measure_tags"),
    output:
        tags="results/{dataset}/captions/{experiment}/seed-{seed}/{split}.tags.json",
        shown=touch(
            "results/{dataset}/.selected/measure_tags/{experiment}/seed-{seed}/{split}/shown"
        ),
    log:
        "results/{dataset}/logs/measure_tags/{experiment}/seed-{seed}/{split}.log",
    benchmark:
        "results/{dataset}/benchmarks/measure_tags/{experiment}/seed-{seed}/{split}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        **asking(mem_mb=8000, runtime=120, gpu=True),
    params:
        settings=plan.settings("measure_tags"),
    script:
        "../workflow_scripts/measure_tags.py"


rule measure_control:
    """Ask a model for many kinds of syntax, and measure how well it obeys."""
    input:
        model=rules.publish.output.model,
        features=plan.features,
        references=plan.corpus,
        tagged=plan.tagged,
        judge=plan.downloaded("measure_control"),
        selected=plan.selected("measure_control"),
    output:
        control="results/{dataset}/captions/{experiment}/seed-{seed}/{split}.control.json",
        shown=touch(
            "results/{dataset}/.selected/measure_control/{experiment}/seed-{seed}/{split}/shown"
        ),
    log:
        "results/{dataset}/logs/measure_control/{experiment}/seed-{seed}/{split}.log",
    benchmark:
        "results/{dataset}/benchmarks/measure_control/{experiment}/seed-{seed}/{split}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        **asking(mem_mb=8000, runtime=480, gpu=True),
    params:
        settings=plan.settings("measure_control"),
    script:
        "../workflow_scripts/measure_control.py"


rule trace:
    """Record what a model does at each word, for the clips of the report's gallery."""
    input:
        model=rules.publish.output.model,
        features=plan.features,
        tagger=plan.downloaded("trace"),
        selected=plan.selected("trace"),
    output:
        trace="results/{dataset}/captions/{experiment}/seed-{seed}/{split}.trace.json",
        shown=touch(
            "results/{dataset}/.selected/trace/{experiment}/seed-{seed}/{split}/shown"
        ),
    log:
        "results/{dataset}/logs/trace/{experiment}/seed-{seed}/{split}.log",
    benchmark:
        "results/{dataset}/benchmarks/trace/{experiment}/seed-{seed}/{split}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        **asking(mem_mb=8000, runtime=30, gpu=True),
    params:
        settings=plan.settings("trace"),
    script:
        "../workflow_scripts/trace.py"
