"""What a user of Snakemake does by habit works as Snakemake's docs say."""

import csv
import re
import shutil
import sys

import pytest

from tests.workflow.project import (
    CHECKOUT,
    Project,
    job_counts,
    write_table,
)

AFTER_CAPTIONS = {"score": 2, "scoreboard": 1, "table": 1, "previews": 1, "write_report": 1}
NARROW_BEAM = {"datasets": {"mine": {"search": {"beam": 2}}}}


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in folder.rglob("*")}


def test_a_dry_run_names_the_changed_setting_and_changes_no_result(project):
    project.configure(NARROW_BEAM)
    before = snapshot(project.folder / "results")
    reasons = re.findall(r"reason: (.*)", project.run("--dry-run"))
    assert any(re.search(r"before: .*'beam': 5.* now: .*'beam': 2", each) for each in reasons)
    assert snapshot(project.folder / "results") == before


def test_a_first_dry_run_writes_no_results(tmp_path):
    assert Project(tmp_path, {}).pending()["train_xe"] == 2
    assert not (tmp_path / "results").exists()


def test_forcerun_reruns_a_rule_and_all_that_follows(project):
    assert project.pending("--forcerun", "caption") == {"caption": 2, **AFTER_CAPTIONS}
    forced = project.pending("--forcerun", "compute_flow")
    assert (forced["compute_flow"], forced["extract"], forced["train_xe"]) == (2, 2, 2)


def test_forceall_decodes_again_though_the_frames_are_gone(project):
    shutil.rmtree(project.results("mine") / "frames")
    assert project.pending() == {}
    assert project.pending("--forceall")["decode"] == 4


def test_until_stops_at_the_rule(project):
    write_table(project.folder / "captions.csv", [f"v{n}" for n in range(8)], "a cat sleeps")
    assert project.pending("--until", "vocabulary") == {"corpus": 1, "tag": 1, "vocabulary": 1}


def test_touch_passes_off_no_result_as_another(project):
    project.configure(NARROW_BEAM)
    planned = project.pending()
    project.run("--touch")
    assert project.pending() == planned


def test_summary_says_which_files_are_out_of_date(project):
    project.configure(NARROW_BEAM)
    lines = [line for line in project.run("--summary").splitlines() if "\t" in line]
    rows = {row["output_file"]: row for row in csv.DictReader(lines, delimiter="\t")}
    model, (text,) = "results/mine/models/gfn/seed-0", (f for f in rows if "tagged-" in f)
    assert rows[model]["plan"] == "update pending"
    assert (rows[text]["rule"], rows[text]["plan"]) == ("tag", "no update")


def edges(graph):
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
    return {(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", graph)}


def test_the_rule_graph_is_the_pipeline_and_the_docs_show_it(project):
    found = edges(project.run("--rulegraph", "dot"))
    stages = "decode compute_flow extract index_features train_pos train_xe publish caption score"
    assert set(zip(stages.split(), stages.split()[1:], strict=False)) <= found
    drawn = (CHECKOUT / "docs/rulegraph.svg").read_text()
    assert all(f">{rule}<" in drawn for edge in found for rule in edge if rule != "select")


@pytest.mark.parametrize("target", ["scores", "models", "tables"])
def test_a_deleted_shard_is_made_again_for_any_later_target(project, target):
    next(project.results("mine").glob("features/*/sequences-*")).unlink()
    assert project.pending(target)["extract"] == 1


def test_a_failed_job_runs_again_though_older_results_follow_it(project):
    with (project.checkout / "posvc/metrics/scoring.py").open("a") as file:
        file.write("raise ValueError\n")
    status, printed = project.call(project.command("--keep-going"))
    assert status == 1
    assert "The traceback is in results/mine/logs/score/" in printed
    assert project.pending() == AFTER_CAPTIONS | {"constant_sentence": 1}


def test_a_users_rule_takes_the_output_of_ours_as_the_docs_show(project):
    section = (CHECKOUT / "docs/extending.md").read_text().split("## Your own rule")[1]
    (snakefile,) = re.findall("```python\n(.*?)```", section, re.S)
    (project.folder / "Snakefile").write_text(snakefile)
    command = [sys.executable, "-m", "snakemake", "sizes", "-c2", "--configfile", "mine.yaml"]
    status, printed = project.call(command)
    assert status == 0, printed
    assert job_counts(printed) == {"count_bytes": 4, "sizes": 1}
    assert len(list(project.folder.glob("sizes/mine/*/*.txt"))) == 4

    (project.folder / "Snakefile").write_text(snakefile.replace(".output.sequences", ".output"))
    next(project.results("mine").glob("features/*/maps-*")).unlink()
    planned = job_counts(project.call([*command, "--dry-run"])[1])
    assert (planned["posvc_extract"], planned["count_bytes"]) == (1, 4)


def test_every_rule_says_what_it_does(project):
    listed = project.run("--list-rules")
    source = "".join(path.read_text() for path in sorted((CHECKOUT / "rules").glob("*.smk")))
    rules = re.findall(r"^rule (\w+):\n((?:    .*\n|\n)+)", source, re.M)
    working = {name: body for name, body in rules if "script:" in body}
    released = "fetch render_demo decode compute_flow extract index_features corpus tag vocabulary "
    released += "train_pos train_xe train_scst publish caption score measure_tags measure_control "
    for name in f"{released} trace scoreboard table gallery write_report".split():
        assert re.search(rf"^{name} \(\w", listed, re.M)
    for name, body in working.items():
        for directive in ("output", "params", "log", "benchmark", "conda"):
            assert f"    {directive}:" in body, (name, directive)


def test_one_setting_sends_every_job_with_a_gpu_to_its_partition(tmp_path):
    flow_on_the_cpu = {
        "msvd": {"format": "demo", "clips": 12, "shards": 1, "flow": {"backend": "cpu"}}
    }
    config = {"tables": "control,asgn-figure-3,gfn-2", "gpu_partition": "cards"}
    project = Project(tmp_path, config | {"dataset": "demo,msvd", "datasets": flow_on_the_cpu})
    printed = project.run("--dry-run", "--default-resources", "slurm_partition=plain")
    jobs = re.findall(r"^rule (\w+):\n(?:.+\n)*?    resources: (.+)", printed, re.M)
    places = {
        (rule, "gpu=1" in asked, re.search(r"partition=(\w+)", asked)[1]) for rule, asked in jobs
    }
    assert {(gpu, partition) for _, gpu, partition in places} == {(True, "cards"), (False, "plain")}
    assert len({rule for rule, gpu, _ in places if gpu}) == 9
    assert ("compute_flow", False, "plain") in places
