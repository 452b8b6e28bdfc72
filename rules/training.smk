# The three stages of training, and the model folders that come of them.


for stage in ("pos", "xe", "scst"):
    run_folder = "results/{dataset}/runs/" + stage + "/{run}/seed-{seed}"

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
            weights=run_folder + "/model.safetensors",
            vocabulary=run_folder + "/vocabulary.json",
            recipe=run_folder + "/recipe.json",
            history=run_folder + "/history.json",
        log:
            run_folder.replace("runs/", "logs/train_") + ".log",
        benchmark:
            run_folder.replace("runs/", "benchmarks/train_") + ".tsv"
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
