# The three stages of training, and the model folders that come of them.

pos, xe, scst = (TrainingQuestions(plan, stage) for stage in ("pos", "xe", "scst"))


rule train_pos:
    """Train the part of a model that predicts tags."""
    input:
        features=outputs_of(rules.index_features.output.index, pos.features),
        corpus=rules.corpus.output.corpus,
        tagged=rules.tag.output.tagged,
        vocabulary=rules.vocabulary.output.vocabulary,
        check=stamp_check("train_pos"),
    output:
        weights="results/{dataset}/runs/pos/{run}/seed-{seed}/model.safetensors",
        vocabulary="results/{dataset}/runs/pos/{run}/seed-{seed}/vocabulary.json",
        recipe="results/{dataset}/runs/pos/{run}/seed-{seed}/recipe.json",
        history="results/{dataset}/runs/pos/{run}/seed-{seed}/history.json",
        stamp="results/{dataset}/.stamps/train_pos/{run}/seed-{seed}.json",
    log:
        "results/{dataset}/logs/train_pos/{run}/seed-{seed}.log",
    benchmark:
        "results/{dataset}/benchmarks/train_pos/{run}/seed-{seed}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        **one_gpu(),
        slots=1,
        mem_mb=doubling(16000),
        runtime=720,
    params:
        settings=tracked(
            recipe=pos.recipe,
            max_words=setting("text.max_words"),
            own_family=pos.own_family,
        ),
        code=pos.code,
        recipe=untracked(pos.recipe),
        family=untracked(pos.family),
        start_from=untracked(pos.start_from),
    script:
        "../workflow_scripts/train.py"


rule train_xe:
    """Cross-entropy training, from the POS stage's best weights if the model has that stage."""
    input:
        start=outputs_of(model_files(rules.train_pos), xe.start),
        features=outputs_of(rules.index_features.output.index, xe.features),
        corpus=rules.corpus.output.corpus,
        tagged=rules.tag.output.tagged,
        vocabulary=rules.vocabulary.output.vocabulary,
        check=stamp_check("train_xe"),
    output:
        weights="results/{dataset}/runs/xe/{run}/seed-{seed}/model.safetensors",
        vocabulary="results/{dataset}/runs/xe/{run}/seed-{seed}/vocabulary.json",
        recipe="results/{dataset}/runs/xe/{run}/seed-{seed}/recipe.json",
        history="results/{dataset}/runs/xe/{run}/seed-{seed}/history.json",
        stamp="results/{dataset}/.stamps/train_xe/{run}/seed-{seed}.json",
    log:
        "results/{dataset}/logs/train_xe/{run}/seed-{seed}.log",
    benchmark:
        "results/{dataset}/benchmarks/train_xe/{run}/seed-{seed}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        **one_gpu(),
        slots=1,
        mem_mb=doubling(16000),
        runtime=1440,
    params:
        settings=tracked(
            recipe=xe.recipe,
            max_words=setting("text.max_words"),
            own_family=xe.own_family,
        ),
        code=xe.code,
        recipe=untracked(xe.recipe),
        family=untracked(xe.family),
        start_from=untracked(xe.start_from),
    script:
        "../workflow_scripts/train.py"


rule train_scst:
    """Self-critical training on CIDEr, from the best cross-entropy weights."""
    input:
        start=outputs_of(model_files(rules.train_xe), scst.start),
        features=outputs_of(rules.index_features.output.index, scst.features),
        corpus=rules.corpus.output.corpus,
        tagged=rules.tag.output.tagged,
        vocabulary=rules.vocabulary.output.vocabulary,
        check=stamp_check("train_scst"),
    output:
        weights="results/{dataset}/runs/scst/{run}/seed-{seed}/model.safetensors",
        vocabulary="results/{dataset}/runs/scst/{run}/seed-{seed}/vocabulary.json",
        recipe="results/{dataset}/runs/scst/{run}/seed-{seed}/recipe.json",
        history="results/{dataset}/runs/scst/{run}/seed-{seed}/history.json",
        stamp="results/{dataset}/.stamps/train_scst/{run}/seed-{seed}.json",
    log:
        "results/{dataset}/logs/train_scst/{run}/seed-{seed}.log",
    benchmark:
        "results/{dataset}/benchmarks/train_scst/{run}/seed-{seed}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        **one_gpu(),
        slots=1,
        mem_mb=doubling(16000),
        runtime=1440,
    params:
        settings=tracked(
            recipe=scst.recipe,
            max_words=setting("text.max_words"),
            own_family=scst.own_family,
        ),
        code=scst.code,
        recipe=untracked(scst.recipe),
        family=untracked(scst.family),
        start_from=untracked(scst.start_from),
    script:
        "../workflow_scripts/train.py"


rule publish:
    """Make an experiment's self-contained model folder, from its runs or from a finished folder."""
    input:
        xe=outputs_of(model_files(rules.train_xe), models.members_of("xe")),
        scst=outputs_of(model_files(rules.train_scst), models.members_of("scst")),
        check=stamp_check("publish"),
    output:
        model=directory("results/{dataset}/models/{experiment}/seed-{seed}"),
        stamp="results/{dataset}/.stamps/publish/{experiment}/seed-{seed}.json",
    log:
        "results/{dataset}/logs/publish/{experiment}/seed-{seed}.log",
    benchmark:
        "results/{dataset}/benchmarks/publish/{experiment}/seed-{seed}.tsv"
    localrule: True
    conda:
        "../envs/posvc.yaml"
    threads: 1
    resources:
        mem_mb=doubling(1000),
        runtime=30,
    params:
        settings=tracked(
            search=models.search, members=models.members, source=models.source_digest
        ),
        code=code_of("publish"),
        search=untracked(models.search),
        finished=untracked(models.finished_runs),
        recipes=untracked(lambda wildcards: models.experiment(wildcards).features),
    script:
        "../workflow_scripts/publish.py"
