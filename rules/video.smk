# From videos to features. A job works on one shard of the videos, and computes only its new clips.

rendered = lambda wildcards: [{}] if plan(wildcards).is_demo else []


rule fetch:
    """Download a backbone's weights or a tagger's model, for nodes with no network."""
    output:
        receipt="results/.posvc/fetched/{download}",
        stamp="results/.posvc/.stamps/{download}.json",
    log:
        "results/logs/fetch/{download}.log",
    benchmark:
        "results/logs/fetch/{download}.tsv"
    priority: 100
    localrule: True
    conda:
        "../envs/posvc.yaml"
    threads: 1
    resources:
        slots=SLOTS,
        mem_mb=2000,
        runtime=60,
    params:
        needed=untracked(lambda wildcards: plan.downloads[wildcards.download]),
    script:
        "../workflow_scripts/fetch.py"


rule render_demo:
    """Draw the demo's synthetic clips."""
    input:
        check=stamp_check("render_demo"),
    output:
        videos=directory("results/{dataset}/videos"),
        stamp="results/{dataset}/.stamps/render_demo.json",
    log:
        "results/{dataset}/logs/render_demo.log",
    benchmark:
        "results/{dataset}/benchmarks/render_demo.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: 1
    resources:
        slots=1,
        mem_mb=doubling(2000),
        runtime=30,
    params:
        settings=tracked(clips=setting("clips")),
        code=code_of("render_demo"),
        source=untracked(setting("source")),
    script:
        "../workflow_scripts/render_demo.py"


rule keep_old_shard:
    """Link a shard that is about to be made again, since Snakemake deletes a job's outputs first.

    Its own update() flag would copy gigabytes, and count a failed job's old shard as up to date.
    """
    output:
        links=temp(directory("results/{dataset}/{store}/{variant}/.old-{shard}")),
    log:
        "results/{dataset}/logs/keep_old_shard/{store}/{variant}/{shard}.log",
    wildcard_constraints:
        store="frames|flow|features",
    localrule: True
    conda:
        "../envs/posvc.yaml"
    resources:
        mem_mb=100,
    params:
        reuse=untracked(
            lambda wildcards: not videos.is_forced(wildcards.store, wildcards.variant)
        ),
    shell:
        "mkdir {output.links:q} && for shard in {output.links:q}/../*-{wildcards.shard}.h5; do "
        '[ {params.reuse} = False ] || [ ! -e "$shard" ] || '
        'ln "$shard" {output.links:q} || cp "$shard" {output.links:q}; '
        "done 2> {log:q}"


rule decode:
    """Decode frames at a steady rate, or a few stills of each clip."""
    input:
        demo=outputs_of(rules.render_demo.output.videos, rendered),
        old=ancient("results/{dataset}/frames/{variant}/.old-{shard}"),
        check=stamp_check("decode"),
    output:
        frames="results/{dataset}/frames/{variant}/shard-{shard}.h5",
        stamp="results/{dataset}/.stamps/decode/{variant}/{shard}.json",
    log:
        "results/{dataset}/logs/decode/{variant}/{shard}.log",
    benchmark:
        "results/{dataset}/benchmarks/decode/{variant}/{shard}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        slots=1,
        mem_mb=doubling(4000),
        runtime=480,
    params:
        settings=tracked(frames=videos.variant, videos=videos.contents),
        code=code_of("decode"),
        videos=untracked(videos.shard),
        request=untracked(videos.variant),
    script:
        "../workflow_scripts/decode.py"


rule compute_flow:
    """Compute TV-L1 flow from grey frames, stored or decoded on the way."""
    input:
        frames=stored_shard(rules.decode.output.frames, "frames"),
        demo=outputs_of(rules.render_demo.output.videos, rendered),
        old=ancient("results/{dataset}/flow/{variant}/.old-{shard}"),
        check=stamp_check("compute_flow"),
    output:
        flow="results/{dataset}/flow/{variant}/shard-{shard}.h5",
        stamp="results/{dataset}/.stamps/compute_flow/{variant}/{shard}.json",
    log:
        "results/{dataset}/logs/compute_flow/{variant}/{shard}.log",
    benchmark:
        "results/{dataset}/benchmarks/compute_flow/{variant}/{shard}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        **one_gpu(videos.uses_gpu),
        slots=1,
        mem_mb=doubling(4000),
        runtime=1440,
    params:
        settings=tracked(flow=videos.variant, videos=videos.contents),
        code=code_of("compute_flow"),
        videos=untracked(videos.shard),
        flow=untracked(videos.variant),
        backend_choice=untracked(videos.backend_choice),
    script:
        "../workflow_scripts/compute_flow.py"


rule extract:
    """Run a backbone over frames or flow, or import the user's own features."""
    input:
        frames=stored_shard(rules.decode.output.frames, "frames"),
        flow=stored_shard(rules.compute_flow.output.flow, "flow"),
        weights=outputs_of(
            rules.fetch.output.receipt, about(Dataset.download, videos.variant)
        ),
        demo=outputs_of(rules.render_demo.output.videos, rendered),
        old=ancient("results/{dataset}/features/{variant}/.old-{shard}"),
        check=stamp_check("extract"),
    output:
        sequences="results/{dataset}/features/{variant}/sequences-{shard}.h5",
        maps="results/{dataset}/features/{variant}/maps-{shard}.h5",
        stamp="results/{dataset}/.stamps/extract/{variant}/{shard}.json",
    log:
        "results/{dataset}/logs/extract/{variant}/{shard}.log",
    benchmark:
        "results/{dataset}/benchmarks/extract/{variant}/{shard}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: THREADS
    resources:
        **one_gpu(videos.uses_gpu),
        slots=1,
        mem_mb=doubling(8000),
        runtime=720,
    params:
        settings=tracked(
            recipe=videos.variant,
            backbone_files=about(Dataset.backbone_files, videos.variant),
            videos=videos.contents,
        ),
        code=videos.extract_code,
        videos=untracked(videos.shard),
        recipe=untracked(videos.variant),
        backend_choice=untracked(videos.backend_choice),
    script:
        "../workflow_scripts/extract.py"


rule index_features:
    """Join a feature set's shards, and list every bad video at once."""
    input:
        sequences=outputs_of(rules.extract.output.sequences, videos.shards),
        maps=outputs_of(rules.extract.output.maps, videos.shards),
        check=stamp_check("index_features", or_if=videos.index_must_stop),
    output:
        index="results/{dataset}/features/{variant}/index.json",
        stamp="results/{dataset}/.stamps/index_features/{variant}.json",
    log:
        "results/{dataset}/logs/index_features/{variant}.log",
    benchmark:
        "results/{dataset}/benchmarks/index_features/{variant}.tsv"
    localrule: True
    conda:
        "../envs/posvc.yaml"
    threads: 1
    resources:
        mem_mb=doubling(2000),
        runtime=30,
    params:
        settings=tracked(shards=videos.shards),
        code=code_of("index_features"),
        recipe=untracked(videos.variant),
        bad_videos=untracked(setting("bad_videos")),
    script:
        "../workflow_scripts/index_features.py"
