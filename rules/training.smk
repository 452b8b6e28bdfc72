# The three stages of training, and the model folders that come of them.


for stage in ("pos", "xe", "scst"):

    rule:
        """Train one stage, from the best weights of the stage before: tags, words, or CIDEr."""
        name:
            f"train_{stage}"
        input:
            start=plan.runs,
            features=plan.features,
            corpus=plan.corpus,
            tagged=plan.tagged,
            vocabulary=plan.vocabulary,
            selected=plan.selected(),
        output:
            weights=f"results/{{dataset}}/runs/{stage}/{{run}}/seed-{{seed}}/model.safetensors",
            vocabulary=f"results/{{dataset}}/runs/{stage}/{{run}}/seed-{{seed}}/vocabulary.json",
            recipe=f"results/{{dataset}}/runs/{stage}/{{run}}/seed-{{seed}}/recipe.json",
            history=f"results/{{dataset}}/runs/{stage}/{{run}}/seed-{{seed}}/history.json",
        log:
            f"results/{{dataset}}/logs/train_{stage}/{{run}}/seed-{{seed}}.log",
        benchmark:
            f"results/{{dataset}}/benchmarks/train_{stage}/{{run}}/seed-{{seed}}.tsv"
        conda:
            "../envs/posvc.yaml"
        threads: THREADS
        resources:
            **asking(mem_mb=16000, runtime=1440, gpu=True),
        params:
            settings=plan.settings(),
        script:
            "../workflow_scripts/train.py"


rule publish:
    """Make an experiment's self-contained model folder, from its runs or from a finished folder."""
    input:
        runs=plan.runs,
        selected=plan.selected("publish"),
    output:
        model=directory("results/{dataset}/models/{experiment}/seed-{seed}"),
        shown=touch(
            "results/{dataset}/.selected/publish/{experiment}/seed-{seed}/shown"
        ),
    log:
        "results/{dataset}/logs/publish/{experiment}/seed-{seed}.log",
    benchmark:
        "results/{dataset}/benchmarks/publish/{experiment}/seed-{seed}.tsv"
    localrule: True
    conda:
        "../envs/posvc.yaml"
    params:
        settings=plan.settings("publish"),
    script:
        "../workflow_scripts/publish.py"
