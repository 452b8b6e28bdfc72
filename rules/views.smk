# A view, such as scores.csv, has a fixed path. Its job reads a marker that is named for what the view
# is to show, and leaves `shown` beside it. So a new marker remakes the view, whatever the dates say.


rule select:
    """Mark what a view is to show, and take away the marks of what it showed."""
    output:
        marker="results/{dataset}/.selected/{view}/{identity}",
    log:
        "results/{dataset}/logs/select/{view}/{identity}.log",
    wildcard_constraints:
        dataset="[^/]+",
        identity="[0-9a-f]{12}",
    localrule: True
    conda:
        "../envs/posvc.yaml"
    shell:
        'rm -f "$(dirname {output:q})"/* 2> {log:q} && touch {output:q}'
