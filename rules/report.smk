# scores.csv, the tables and the report.


use rule _job as scoreboard with:
    input:
        unpack(schedule.inputs("scoreboard")),
    output:
        report(OUTPUTS["scoreboard"], category="{dataset}", labels={"result": "scores"}),
    log:
        "results/{dataset}/logs/scoreboard.log",
    resources:
        mem_mb=doubling(1000),
        runtime=30,


use rule _job as table with:
    input:
        unpack(schedule.inputs("table")),
    output:
        OUTPUTS["table"][:-1],
        report(OUTPUTS["table"][-1], category="{dataset}", labels={"result": "{table}"}),
    log:
        "results/{dataset}/logs/table/{table}.log",
    resources:
        mem_mb=doubling(4000),
        runtime=30,


use rule _job as gallery with:
    input:
        unpack(schedule.inputs("gallery")),
    output:
        OUTPUTS["gallery"],
    log:
        "results/{dataset}/logs/gallery.log",
    resources:
        mem_mb=doubling(4000),
        runtime=60,


use rule _job as write_report with:
    input:
        unpack(schedule.inputs("write_report")),
    output:
        report(
            OUTPUTS["write_report"], category="{dataset}", labels={"result": "report"}
        ),
    log:
        "results/{dataset}/logs/write_report.log",
    resources:
        mem_mb=doubling(4000),
        runtime=30,


localrules:
    scoreboard,
    table,
    write_report,
