# Captions, their scores, and the other measurements of a trained model.


metrics, judge = setting("metrics"), setting("judge")
clip_ids = lambda wildcards: [clip.id for clip in texts.clips(wildcards)]
gallery_ids = lambda wildcards: [
    each.clip for video in reports.gallery(wildcards) for each in video.segments
]


rule caption:
    """Caption every clip of a split."""
    input:
        model=rules.publish.output.model,
        features=outputs_of(rules.index_features.output.index, models.features),
        check=stamp_check("caption"),
    output:
        captions="results/{dataset}/captions/{experiment}/seed-{seed}/{split}.json",
        stamp="results/{dataset}/.stamps/caption/{experiment}/seed-{seed}/{split}.json",
    log:
        "results/{dataset}/logs/caption/{experiment}/seed-{seed}/{split}.log",
    benchmark:
        "results/{dataset}/benchmarks/caption/{experiment}/seed-{seed}/{split}.tsv"
    wildcard_constraints:
        experiment=predictions.other_names,
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        **one_gpu(),
        slots=1,
        mem_mb=doubling(8000),
        runtime=120,
    params:
        settings=tracked(
            search=models.search, clips=lambda wildcards: digest(clip_ids(wildcards))
        ),
        code=models.code("caption"),
        search=untracked(models.search),
        clips=untracked(clip_ids),
    script:
        "../workflow_scripts/caption.py"


rule import_predictions:
    """Take a split's captions from somebody else's file. It shares the outputs of `caption`."""
    input:
        check=stamp_check("import_predictions"),
    output:
        captions="results/{dataset}/captions/{experiment}/seed-{seed}/{split}.json",
        stamp="results/{dataset}/.stamps/caption/{experiment}/seed-{seed}/{split}.json",
    log:
        "results/{dataset}/logs/import_predictions/{experiment}/seed-{seed}/{split}.log",
    benchmark:
        "results/{dataset}/benchmarks/import_predictions/{experiment}/seed-{seed}/{split}.tsv"
    wildcard_constraints:
        experiment=predictions.names,
    localrule: True
    conda:
        "../envs/posvc.yaml"
    threads: 1
    resources:
        mem_mb=doubling(2000),
        runtime=30,
    params:
        settings=tracked(
            file=predictions.content,
            clips=lambda wildcards: digest(clip_ids(wildcards)),
            listing=lambda wildcards: digest(predictions.listing(wildcards)),
        ),
        code=code_of("import_predictions"),
        file=untracked(predictions.file),
        clips=untracked(clip_ids),
        listing=untracked(predictions.listing),
    script:
        "../workflow_scripts/import_predictions.py"


rule score:
    """Score those captions with pycocoevalcap and the user's own metrics, clip by clip."""
    input:
        # By name alone, since either of the two rules above may write it.
        captions="results/{dataset}/captions/{experiment}/seed-{seed}/{split}.json",
        references=rules.references.output.corpus,
        check=stamp_check("score"),
    output:
        scores="results/{dataset}/captions/{experiment}/seed-{seed}/{split}.scores.json",
        stamp="results/{dataset}/.stamps/score/{experiment}/seed-{seed}/{split}.json",
    log:
        "results/{dataset}/logs/score/{experiment}/seed-{seed}/{split}.log",
    benchmark:
        "results/{dataset}/benchmarks/score/{experiment}/seed-{seed}/{split}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: 1
    resources:
        mem_mb=doubling(4000),
        runtime=60,
    params:
        settings=tracked(
            metrics=metrics,
            metric_files=lambda wildcards: [
                fingerprints.content(m.file) for m in metrics(wildcards)
            ],
        ),
        code=code_of("score"),
        metrics=untracked(metrics),
    script:
        "../workflow_scripts/score.py"


rule measure_tags:
    """Measure how well a model predicts the tags of the references."""
    input:
        model=rules.publish.output.model,
        features=outputs_of(rules.index_features.output.index, models.features),
        references=rules.references.output.corpus,
        tagged=rules.tag_references.output.tagged,
        check=stamp_check("measure_tags"),
    output:
        tags="results/{dataset}/captions/{experiment}/seed-{seed}/{split}.tags.json",
        stamp="results/{dataset}/.stamps/measure_tags/{experiment}/seed-{seed}/{split}.json",
    log:
        "results/{dataset}/logs/measure_tags/{experiment}/seed-{seed}/{split}.log",
    benchmark:
        "results/{dataset}/benchmarks/measure_tags/{experiment}/seed-{seed}/{split}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        **one_gpu(),
        slots=1,
        mem_mb=doubling(8000),
        runtime=120,
    params:
        code=models.code("measure_tags"),
    script:
        "../workflow_scripts/measure_tags.py"


rule measure_control:
    """Ask a model for many kinds of syntax, and measure how well it obeys."""
    input:
        model=rules.publish.output.model,
        features=outputs_of(rules.index_features.output.index, models.features),
        references=rules.references.output.corpus,
        tagged=rules.tag_references.output.tagged,
        judge=outputs_of(rules.fetch.output.receipt, about(Dataset.download, judge)),
        check=stamp_check("measure_control"),
    output:
        control="results/{dataset}/captions/{experiment}/seed-{seed}/{split}.control.json",
        stamp="results/{dataset}/.stamps/measure_control/{experiment}/seed-{seed}/{split}.json",
    log:
        "results/{dataset}/logs/measure_control/{experiment}/seed-{seed}/{split}.log",
    benchmark:
        "results/{dataset}/benchmarks/measure_control/{experiment}/seed-{seed}/{split}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        **one_gpu(),
        slots=1,
        mem_mb=doubling(8000),
        runtime=480,
    params:
        settings=tracked(
            search=models.search, judge=about(Dataset.tagger_identity, judge)
        ),
        code=models.code("measure_control"),
        search=untracked(models.search),
        judge=untracked(judge),
    script:
        "../workflow_scripts/measure_control.py"


rule trace:
    """Record what a model does at each word, for the clips of the report's gallery."""
    input:
        model=rules.publish.output.model,
        features=outputs_of(rules.index_features.output.index, models.features),
        tagger=outputs_of(rules.fetch.output.receipt, about(Dataset.download, tagger)),
        check=stamp_check("trace"),
    output:
        trace="results/{dataset}/captions/{experiment}/seed-{seed}/{split}.trace.json",
        stamp="results/{dataset}/.stamps/trace/{experiment}/seed-{seed}/{split}.json",
    log:
        "results/{dataset}/logs/trace/{experiment}/seed-{seed}/{split}.log",
    benchmark:
        "results/{dataset}/benchmarks/trace/{experiment}/seed-{seed}/{split}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        **one_gpu(),
        slots=1,
        mem_mb=doubling(8000),
        runtime=30,
    params:
        settings=tracked(
            search=models.search,
            clips=gallery_ids,
            tagger=about(Dataset.tagger_identity, tagger),
        ),
        code=models.code("trace"),
        search=untracked(models.search),
        tagger=untracked(tagger),
    script:
        "../workflow_scripts/trace.py"
