# Getting what need not be computed.


rule fetch:
    """Download the weights of a backbone, a tagger or a metric, for nodes with no network."""
    output:
        receipt="results/.posvc/fetched/{download}",
    log:
        "results/logs/fetch/{download}.log",
    benchmark:
        "results/logs/fetch/{download}.tsv"
    priority: 100
    localrule: True
    conda:
        "../envs/posvc.yaml"
    resources:
        slots=SLOTS,
    params:
        needed=lambda wildcards, output: plan.downloads[wildcards.download],
    script:
        "../workflow_scripts/fetch.py"


rule adopt:
    """Link a result that another dataset has, or that release 0.2 stored under another name."""
    input:
        lambda wildcards: plan.unless_forced(RESULTS / wildcards.stored),
    output:
        file="results/{stored}",
    log:
        "results/logs/adopt/{stored}.log",
    wildcard_constraints:
        stored=any_of(file.relative_to(RESULTS) for file in twins),
    localrule: True
    conda:
        "../envs/posvc.yaml"
    params:
        twin=lambda wildcards, output: twins[Path(output.file)],
        companions=lambda wildcards, output: companions(twins[Path(output.file)]),
    shell:
        """
        exec 2>{log:q}
        for file in {params.companions:q}; do cp -r "$file" "$(dirname {output:q})"; done
        ln {params.twin:q} {output:q} || {{ cp {params.twin:q} {output:q}.tmp; mv {output:q}.tmp {output:q}; }}
        """


ruleorder:
    adopt
    > decode
    > compute_flow
    > extract
    > tag
    > tag_references
    > train_pos
    > train_xe
    > train_scst
