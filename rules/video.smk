# From videos to features. A job works on one shard of the videos, and computes only the clips that
# no other shard has. Videos are not inputs: they count by their content, in the shard's name.


rule render_demo:
    """Draw the demo's synthetic clips."""
    input:
        selected=plan.selected("render_demo"),
    output:
        videos=directory("results/{dataset}/videos"),
        shown=touch("results/{dataset}/.selected/render_demo/shown"),
    log:
        "results/{dataset}/logs/render_demo.log",
    benchmark:
        "results/{dataset}/benchmarks/render_demo.tsv"
    conda:
        "../envs/posvc.yaml"
    resources:
        **asking(mem_mb=2000, runtime=30),
    params:
        settings=plan.settings("render_demo"),
    script:
        "../workflow_scripts/render_demo.py"


rule decode:
    """Decode frames at a steady rate, or a few stills of each clip."""
    input:
        earlier=plan.earlier_shards,
        selected=plan.selected(),
    output:
        frames="results/{dataset}/frames/{variant}/shard-{shard}.h5",
    log:
        "results/{dataset}/logs/decode/{variant}/{shard}.log",
    benchmark:
        "results/{dataset}/benchmarks/decode/{variant}/{shard}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        **asking(mem_mb=4000, runtime=480),
    params:
        settings=plan.settings(),
    script:
        "../workflow_scripts/decode.py"


rule compute_flow:
    """Compute TV-L1 flow from grey frames, stored or decoded on the way."""
    input:
        frames=plan.frames,
        earlier=plan.earlier_shards,
        selected=plan.selected(),
    output:
        flow="results/{dataset}/flow/{variant}/shard-{shard}.h5",
    log:
        "results/{dataset}/logs/compute_flow/{variant}/{shard}.log",
    benchmark:
        "results/{dataset}/benchmarks/compute_flow/{variant}/{shard}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        **asking(mem_mb=4000, runtime=1440, gpu=plan.uses_gpu),
    params:
        settings=plan.settings(),
    script:
        "../workflow_scripts/compute_flow.py"


rule extract:
    """Run a backbone over frames or flow, or import the user's own features."""
    input:
        frames=plan.frames,
        flow=plan.flow,
        weights=plan.downloaded(),
        earlier=plan.earlier_shards,
        selected=plan.selected(),
    output:
        sequences="results/{dataset}/features/{variant}/sequences-{shard}.h5",
        maps="results/{dataset}/features/{variant}/maps-{shard}.h5",
    log:
        "results/{dataset}/logs/extract/{variant}/{shard}.log",
    benchmark:
        "results/{dataset}/benchmarks/extract/{variant}/{shard}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        **asking(mem_mb=8000, runtime=720, gpu=plan.uses_gpu),
    params:
        settings=plan.settings(),
    script:
        "../workflow_scripts/extract.py"


rule index_features:
    """Join a feature set's shards, and list every bad video at once."""
    input:
        shards=plan.shards,
        selected=plan.selected("index_features"),
    output:
        index="results/{dataset}/features/{variant}/index.json",
        shown=touch("results/{dataset}/.selected/index_features/{variant}/shown"),
    log:
        "results/{dataset}/logs/index_features/{variant}.log",
    benchmark:
        "results/{dataset}/benchmarks/index_features/{variant}.tsv"
    localrule: True
    conda:
        "../envs/posvc.yaml"
    params:
        settings=plan.settings("index_features"),
    script:
        "../workflow_scripts/index_features.py"
