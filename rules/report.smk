# scores.csv, the tables and the report.


filled_sheet = lambda wildcards: (
    sheet := reports.table(wildcards).filled
) and fingerprints.content(sheet)
shown_flow = lambda wildcards: next(
    (recipe.flow for recipe in plan(wildcards).study.recipes if recipe.flow), None
)
present_videos = lambda wildcards: digest(
    [video.id for video in reports.split_videos(wildcards) if video.path]
)


rule scoreboard:
    """List the scores of every selected experiment, seed and split."""
    input:
        scores=outputs_of(
            rules.score.output.scores, having("scores", reports.scoreboard_runs)
        ),
        check=stamp_check("scoreboard"),
    output:
        scores=report(
            "results/{dataset}/scores.csv",
            category="{dataset}",
            labels={"result": "scores"},
        ),
        stamp="results/{dataset}/.stamps/scoreboard.json",
    log:
        "results/{dataset}/logs/scoreboard.log",
    benchmark:
        "results/{dataset}/benchmarks/scoreboard.tsv"
    localrule: True
    conda:
        "../envs/posvc.yaml"
    threads: 1
    resources:
        mem_mb=doubling(1000),
        runtime=30,
    params:
        settings=tracked(runs=reports.scoreboard_runs),
        code=code_of("scoreboard"),
        runs=untracked(reports.scoreboard_runs),
    script:
        "../workflow_scripts/scoreboard.py"


rule table:
    """Make one table, with intervals and paired tests, from the files that its kind reads."""
    input:
        models=outputs_of(
            rules.publish.output.model, having("models", reports.table_runs)
        ),
        scores=outputs_of(
            rules.score.output.scores, having("scores", reports.table_runs)
        ),
        tags=outputs_of(
            rules.measure_tags.output.tags, having("tags", reports.table_runs)
        ),
        control=outputs_of(
            rules.measure_control.output.control, having("control", reports.table_runs)
        ),
        captions=outputs_of(
            rules.caption.output.captions, having("captions", reports.table_runs)
        ),
        references=outputs_of(rules.references.output.corpus, reports.table_split),
        check=stamp_check("table"),
    output:
        data="results/{dataset}/tables/{table}.json",
        markdown="results/{dataset}/tables/{table}.md",
        latex="results/{dataset}/tables/{table}.tex",
        csv=report(
            "results/{dataset}/tables/{table}.csv",
            category="{dataset}",
            labels={"result": "{table}"},
        ),
        stamp="results/{dataset}/.stamps/table/{table}.json",
    log:
        "results/{dataset}/logs/table/{table}.log",
    benchmark:
        "results/{dataset}/benchmarks/table/{table}.tsv"
    localrule: True
    conda:
        "../envs/posvc.yaml"
    threads: 1
    resources:
        mem_mb=doubling(4000),
        runtime=30,
    params:
        settings=tracked(table=reports.table, filled_sheet=filled_sheet),
        code=code_of("table"),
        table=untracked(reports.table),
    script:
        "../workflow_scripts/table.py"


rule gallery:
    """Take small pictures of a few clips and of their flow."""
    input:
        demo=outputs_of(rules.render_demo.output.videos, rendered),
        check=stamp_check("gallery"),
    output:
        gallery="results/{dataset}/gallery.json",
        stamp="results/{dataset}/.stamps/gallery.json",
    log:
        "results/{dataset}/logs/gallery.log",
    benchmark:
        "results/{dataset}/benchmarks/gallery.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: 1
    resources:
        mem_mb=doubling(4000),
        runtime=60,
    params:
        settings=tracked(videos=reports.gallery, flow=shown_flow),
        code=code_of("gallery"),
        videos=untracked(reports.gallery),
        flow=untracked(shown_flow),
    script:
        "../workflow_scripts/gallery.py"


rule previews:
    """Make small playable copies of the gallery's clips, and of the best, worst and disputed."""
    input:
        captions=outputs_of(
            rules.caption.output.captions, having("captions", reports.preview_runs)
        ),
        scores=outputs_of(
            rules.score.output.scores, having("scores", reports.preview_runs)
        ),
        demo=outputs_of(rules.render_demo.output.videos, rendered),
        check=stamp_check("previews"),
    output:
        previews="results/{dataset}/previews.json",
        stamp="results/{dataset}/.stamps/previews.json",
    log:
        "results/{dataset}/logs/previews.log",
    benchmark:
        "results/{dataset}/benchmarks/previews.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: 1
    resources:
        mem_mb=doubling(4000),
        runtime=60,
    params:
        settings=tracked(shown=reports.previews, videos=present_videos),
        code=code_of("previews"),
        shown=untracked(reports.previews),
        videos=untracked(reports.split_videos),
    script:
        "../workflow_scripts/previews.py"


rule constant_sentence:
    """Choose one sentence by the training captions, and score it as every clip's caption."""
    input:
        corpus=rules.corpus.output.corpus,
        references=rules.references.output.corpus,
        check=stamp_check("constant_sentence"),
    output:
        captions="results/{dataset}/constant-sentence/{split}.json",
        scores="results/{dataset}/constant-sentence/{split}.scores.json",
        stamp="results/{dataset}/.stamps/constant_sentence/{split}.json",
    log:
        "results/{dataset}/logs/constant_sentence/{split}.log",
    benchmark:
        "results/{dataset}/benchmarks/constant_sentence/{split}.tsv"
    conda:
        "../envs/posvc.yaml"
    threads: 1
    resources:
        mem_mb=doubling(4000),
        runtime=60,
    params:
        code=code_of("constant_sentence"),
    script:
        "../workflow_scripts/constant_sentence.py"


rule write_report:
    """Write one web page with the tables, the curves and the gallery."""
    input:
        models=outputs_of(
            rules.publish.output.model, having("models", reports.report_runs)
        ),
        captions=outputs_of(
            rules.caption.output.captions, having("captions", reports.report_runs)
        ),
        scores=outputs_of(
            rules.score.output.scores, having("scores", reports.report_runs)
        ),
        trace=outputs_of(rules.trace.output.trace, having("trace", reports.report_runs)),
        control=outputs_of(
            rules.measure_control.output.control,
            having("control", reports.report_runs),
        ),
        scoreboard=rules.scoreboard.output.scores,
        tables=outputs_of(rules.table.output.data, reports.tables),
        gallery=rules.gallery.output.gallery,
        previews=rules.previews.output.previews,
        baseline=outputs_of(rules.constant_sentence.output.scores, reports.baseline),
        references=outputs_of(rules.references.output.corpus, reports.table_split),
        tagged=outputs_of(rules.tag.output.tagged, reports.tagged),
        check=stamp_check("write_report"),
    output:
        page=report(
            "results/{dataset}/report.html",
            category="{dataset}",
            labels={"result": "report"},
        ),
        stamp="results/{dataset}/.stamps/write_report.json",
    log:
        "results/{dataset}/logs/write_report.log",
    benchmark:
        "results/{dataset}/benchmarks/write_report.tsv"
    localrule: True
    conda:
        "../envs/posvc.yaml"
    threads: 1
    resources:
        mem_mb=doubling(4000),
        runtime=30,
    params:
        settings=tracked(report=reports.report, tables=reports.tables),
        code=reports.report_code,
        report=untracked(reports.report),
    script:
        "../workflow_scripts/write_report.py"
