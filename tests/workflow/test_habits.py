"""What a Snakemake user expects of any workflow."""

import shutil
import sys

import pandas as pd
import pytest
import yaml

from likecase.core.home import HOME, PACKAGE
from tests.support.project import call_here, changed, clinic_rows, likecase, records, run_here, write_light_project
from tests.support.trees import write_table

SNAKEMAKE = [sys.executable, "-m", "snakemake", "--cores", "1"]
OURS = [*SNAKEMAKE, "--snakefile", HOME / "Snakefile"]
OWN_RULES = """
configfile: "config.yaml"

module likecase:
    snakefile: "{home}/Snakefile"
    config: config

use rule * from likecase as likecase_*

rule mine:
    default_target: True
    input:
        table="results/metrics/mine.csv",
        drafts="results/generations/mine/exclude-patient/constant.jsonl",
    output:
        table="seen.csv",
        drafts="seen.jsonl",
    shell:
        "cp {{input.table}} {{output.table}}; cp {{input.drafts}} {{output.drafts}}"
"""


def on_disk(folder):
    paths = (path for path in folder.rglob("*") if ".snakemake" not in path.parts)
    return {path: path.stat().st_mtime_ns for path in paths}


def test_a_users_rule_behind_a_module_sees_only_current_results(tmp_path):
    config = write_light_project(tmp_path)
    (tmp_path / "Snakefile").write_text(OWN_RULES.format(home=HOME))

    def seen(config):
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
        likecase(tmp_path, command=SNAKEMAKE)
        assert run_here(tmp_path, config, ["results/metrics/mine.csv"]) == []
        assert (tmp_path / "seen.csv").read_text() == (tmp_path / "results/metrics/mine.csv").read_text()
        return pd.read_csv(tmp_path / "seen.csv"), (tmp_path / "seen.jsonl").read_text()

    table, drafts = seen(config)
    assert set(table["system"]) == {"constant"}
    assert set(seen(changed(config, baselines=["constant", "random"]))[0]["system"]) == {"constant", "random"}
    write_table(tmp_path / "clinic", clinic_rows()[:-2])
    fewer, fewer_drafts = seen(config)
    assert (fewer["n"] == table["n"] - 2).all() and fewer_drafts.count("\n") == drafts.count("\n") - 2
    write_table(tmp_path / "clinic", clinic_rows())
    made = len(records(tmp_path))
    again, same_drafts = seen(config)
    assert again.equals(table) and same_drafts == drafts and len(records(tmp_path)) == made
    idle_run = likecase(tmp_path, command=SNAKEMAKE).said
    assert "Nothing to be done" in idle_run and "metadata" not in idle_run

    # The cohort is built again and its children stand, which Snakemake's own triggers must not undo.
    (tmp_path / "clinic/cases.csv").write_text((tmp_path / "clinic/cases.csv").read_text() + "\n")
    assert "rule likecase_draft_baseline" not in likecase(tmp_path, command=SNAKEMAKE).said
    (tmp_path / "seen.csv").unlink()
    likecase(tmp_path, "--forcerun", "likecase_score_systems", command=SNAKEMAKE)
    assert pd.read_csv(tmp_path / "seen.csv").equals(table)


def test_a_file_as_a_target_until_and_config(tmp_path):
    write_light_project(tmp_path)
    likecase(tmp_path, "--until", "draft_baseline", command=OURS)
    assert {record.rule for record in records(tmp_path)} == {"build_cohort", "draft_baseline"}
    call_here(tmp_path, "run", "results/metrics/mine.csv")
    assert not (tmp_path / "results/pages").exists()
    words = ["results/metrics/mine.csv", "--config", "experiments={mine: {baselines: [random]}}"]
    likecase(tmp_path, *words, command=OURS)
    assert set(pd.read_csv(tmp_path / "results/metrics/mine.csv")["system"]) == {"random"}


@pytest.mark.parametrize("cause", ["--forceall", "--forcerun=build_cohort", "damage"])
def test_a_job_that_is_made_again_in_place_does_not_end_the_run(tmp_path, cause):
    config = write_light_project(tmp_path)
    run_here(tmp_path, config, ["metrics"])
    if cause == "damage":
        next(tmp_path.glob("results/cases/*/flow.csv")).write_text("")
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(changed(config, tokenisation="words")))
    call_here(tmp_path, "run", "metrics", *([] if cause == "damage" else [cause]))
    assert set(pd.read_csv(tmp_path / "results/metrics/mine.csv")["tokenisation"]) == {"words"}
    call_here(tmp_path, "audit")


def test_describing_a_run_changes_nothing_on_disk(tmp_path):
    config = write_light_project(tmp_path)
    before = on_disk(tmp_path)
    assert "score_systems" in call_here(tmp_path, "run", "-n").said
    assert "metrics.csv" in call_here(tmp_path, "run", "--filegraph").stdout
    assert on_disk(tmp_path) == before

    run_here(tmp_path, config)
    write_table(tmp_path / "clinic", clinic_rows()[1:])
    before = on_disk(tmp_path)
    assert "the raw files changed" in call_here(tmp_path, "run", "-n", "--forcerun", "draft_baseline").said
    summary = call_here(tmp_path, "run", "--summary").stdout.splitlines()
    assert next(line for line in summary if line.startswith("results/metrics/mine.csv")).endswith("update pending")
    assert on_disk(tmp_path) == before


def test_the_report_holds_the_tables_and_plots(project, tmp_path):
    run_here(*project)
    call_here(project[0], "run", "--report", tmp_path / "report.zip")
    shutil.unpack_archive(tmp_path / "report.zip", tmp_path)
    assert {"mine.csv", "contrasts.csv", "risk_coverage.png", "loss.png"} <= {path.name for path in tmp_path.rglob("*")}


def test_a_failed_rerun_leaves_the_old_result(tmp_path):
    run_here(tmp_path, write_light_project(tmp_path))
    (tmp_path / "broken/scipy").mkdir(parents=True)
    (tmp_path / "broken/scipy/__init__.py").write_text("raise RuntimeError('broken')")
    before = records(tmp_path)
    broken = ["env", f"PYTHONPATH={tmp_path / 'broken'}", *OURS]
    likecase(tmp_path, "metrics", "--forcerun", "score_systems", command=broken, check=False)
    assert records(tmp_path) == before
    call_here(tmp_path, "audit")


NEW_RULE = """

rule count_words:
    input:
        cohort=made_by("build_cohort", "cases", part="train"),
    output:
        words="results/counts/{name}-{fingerprint}/count.txt",
    log:
        "results/logs/count_words/{name}-{fingerprint}.log",
    params:
        artefact("{dataset}", settings=["seed"]),
    shell:
        launch("workflow/scripts/count_words.py")
"""
NEW_SCRIPT = """
def main(job):
    (job.out / "count.txt").write_text(str(job.cases()["text"].str.split().str.len().sum()))
"""


@pytest.fixture
def checkout(tmp_path):
    """A copy of the source to edit, and the command that runs it."""
    home = tmp_path / "checkout"
    shutil.copytree(PACKAGE, home / "src/likecase")
    for name in ("rules", "workflow", "envs", "profiles", "presets", "Snakefile", "config.yaml"):
        (shutil.copytree if (HOME / name).is_dir() else shutil.copy)(HOME / name, home / name)
    return home, ["env", f"PYTHONPATH={home / 'src'}", sys.executable, "-m", "likecase"]


def test_a_stage_is_one_rule_and_one_script(tmp_path, checkout):
    home, command = checkout
    write_light_project(tmp_path)
    (home / "rules/cohort.smk").write_text((home / "rules/cohort.smk").read_text() + NEW_RULE)
    (home / "workflow/scripts/count_words.py").write_text(NEW_SCRIPT)
    wanted = '    input:\n        counts=made_by("count_words", "words", of="experiments"),\n'
    (home / "Snakefile").write_text((home / "Snakefile").read_text().replace("    input:\n", wanted))
    likecase(tmp_path, "run", command=command)
    (count,) = tmp_path.glob("results/counts/clinic-*/count.txt")
    assert int(count.read_text()) == sum(len(row["text"].split()) for row in clinic_rows() if row["split"] == "train")
    assert "Nothing to be done" in likecase(tmp_path, "run", command=command).said


def test_edits_of_the_source_through_snakemake(tmp_path, checkout):
    def made_after(file, old, new):
        path, before = checkout[0] / "src/likecase" / file, {record.folder for record in records(tmp_path)}
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        said = likecase(tmp_path, "run", "metrics", command=checkout[1]).said
        made = {record.rule for record in records(tmp_path) if record.folder not in before}
        assert ("] score_systems mine" in said) == ("score_systems" in made)
        # Whatever is in doubt is withdrawn first, and copied back after.
        return made - {"publish_results"}

    run_here(tmp_path, write_light_project(tmp_path), ["metrics"])
    assert made_after("core/hashing.py", "def digest(value: Any)", "def digest(value: object)") == set()
    assert made_after("core/hashing.py", "workers: int = 4", "workers: int = 8") == {"build_cohort"}
    assert made_after("baselines/constant.py", "constant baseline", "another draw") == {"draft_baseline"}
    different = {"draft_baseline", "collect_systems", "score_systems"}
    assert made_after("baselines/constant.py", ".argmax()", ".argmin()") == different
