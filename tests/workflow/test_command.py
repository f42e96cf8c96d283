"""`likecase run`, through Snakemake itself."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from likecase.core.home import HOME
from likecase.engine.artefacts.locks import take_results
from tests.support.project import call_here, changed, likecase, records, write_light_project, write_project


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("command")
    config = write_project(folder, generators=[])
    config["encoders"]["tiny"] = config["encoders"]["tiny"]["vision"]
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    return folder, config, likecase(folder, "run")


def times(folder):
    return {path: path.stat().st_mtime_ns for path in (folder / "results").rglob("*") if path.is_file()}


def test_a_run_ends_with_its_table_and_where_the_results_are(finished):
    folder, _, done = finished
    assert "constant" in done.stdout
    assert str(folder / "results") in done.stdout.splitlines()[-1]
    assert (folder / "results/pages/index.html").exists()


def test_a_log_has_the_plan_and_one_line_for_each_job_and_snakemakes_own_is_in_a_file(finished):
    folder, _, done = finished
    counts = [tuple(map(int, found)) for found in re.findall(r"(?m)^[\d:]{8} \[(\d+)/(\d+)\] ", done.stderr)]
    jobs = counts[-1][1]
    assert counts == [(number + 1, jobs) for number in range(jobs)]
    assert f"Expect {jobs} jobs" in done.stderr and len(done.stderr.splitlines()) < jobs + 20
    assert re.search("fit_grounding .*: Warning: With 40 cases in the archive", done.stderr)
    assert "jobid" not in done.said and done.said.count("With 40 cases in the archive") == 1
    assert any("rule score_systems" in path.read_text() for path in folder.glob(".snakemake/log/*"))
    assert f"{jobs} of {jobs} jobs done" in call_here(folder, "status").stdout


def test_no_log_holds_report_text(finished):
    logs = [path.read_text() for path in finished[0].rglob("*.log")]
    assert logs and not any("effusion" in text.lower() for text in (*logs, finished[2].stderr))


def test_a_second_run_does_nothing_even_if_snakemake_lost_its_notes_and_files_were_touched(finished):
    folder = finished[0]
    shutil.rmtree(folder / ".snakemake")
    for record in records(folder, "build_cohort"):
        os.utime(folder / "results" / record.folder / "cases.parquet")
    # Older versions of filelock touch the file that they lock.
    before = {path: time for path, time in times(folder).items() if not {"cache", ".locks"} & set(path.parts)}
    assert "Nothing to be done" in call_here(folder, "run").said
    assert [path for path, _ in before.items() - times(folder).items()] == []


def test_a_dry_run_says_why_and_agrees_with_snakemake(finished):
    folder, config, _ = finished
    (folder / "k.yaml").write_text(yaml.safe_dump(changed(config, retrieval={"k": 5})))
    said = call_here(folder, "run", "-n", "--configfile", "k.yaml").said
    assert "retrieval.k: 3 -> 5" in said
    assert re.search(r"\nExpect \d+ jobs, .* \(from earlier records\)", said)
    assert "jobid" not in said and "Job stats" not in said
    said = call_here(folder, "run", "-n", "--verbose", "--configfile", "k.yaml").said
    assert "rule find_neighbours" in said and "rule extract_features" not in said


def test_a_forced_rule_is_made_again_and_its_children_stay_if_it_comes_out_the_same(finished):
    before = {record.folder: record.started for record in records(finished[0])}
    call_here(finished[0], "run", "metrics", "--forcerun", "score_systems")
    again = [r.rule for r in records(finished[0]) if r.started != before[r.folder]]
    assert again == ["publish_results", "score_systems"]
    call_here(finished[0], "run")
    assert [r.rule for r in records(finished[0], "render_page") if r.started != before[r.folder]] == []


def test_plain_snakemake_takes_the_same_config_and_writes_its_report(finished):
    words = ["--snakefile", HOME / "Snakefile", "--configfile", "config.yaml", "--cores", "all"]
    snakemake = [sys.executable, "-m", "snakemake"]
    assert "Nothing to be done" in likecase(finished[0], *words, command=snakemake).said
    likecase(finished[0], *words, "--report", "report.html", command=snakemake)
    assert (finished[0] / "report.html").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("words", "experiment", "message"),
    [
        (["--preset", "nope"], {}, "There is no preset `nope`"),
        (["results/metrics/other.csv"], {}, "No experiment that this config runs makes results/metrics/other.csv"),
        (["metric"], {}, "There is no target `metric`"),
        ([], {"retrival": {}}, "Did you mean `retrieval`?"),
        (["--config", "datasets={clinic: {path: absent.csv}}"], {}, "datasets.clinic: "),
        ([], {"metrics": ["chexbert"], "chexbert": {"weights": "./absent.pth", "bert": "./models"}}, "absent.pth"),
    ],
)
def test_a_mistake_ends_in_one_short_message(finished, words, experiment, message):
    folder, config, _ = finished
    (folder / "wrong.yaml").write_text(yaml.safe_dump(changed(config, **experiment)))
    done = call_here(folder, "run", *words, "--configfile", "wrong.yaml", check=False)
    assert message in done.stderr.rpartition("Error: ")[2]
    assert "Traceback" not in done.said


def test_a_second_driver_is_refused(tmp_path):
    write_light_project(tmp_path)
    lock = take_results(tmp_path / "results")
    assert "Another run is working" in call_here(tmp_path, "run", check=False).stderr
    lock.release()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_when_installed_outside_the_checkout(tmp_path, source):
    uv = [sys.executable, "-m", "uv", "--quiet"]
    if source == "wheel":
        subprocess.run([*uv, "build", "--wheel", "--out-dir", tmp_path / "dist", HOME], check=True)
        package = next((tmp_path / "dist").glob("*.whl"))
    elif (HOME / ".git").exists():
        package = f"git+{HOME.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    subprocess.run([*uv, "pip", "install", "--no-deps", "--target", tmp_path / "site", package], check=True)
    assert (tmp_path / "site/likecase/bundled/config.schema.json").exists()
    assert any((tmp_path / "site").glob("likecase-*.dist-info/licenses/LICENSE"))
    write_light_project(tmp_path / "empty")
    installed = ["env", f"PYTHONPATH={tmp_path / 'site'}", sys.executable, tmp_path / "site/bin/likecase"]
    said = likecase(tmp_path / "empty", "run", "metrics", "--verbose", command=installed).said
    assert str(tmp_path / "site/likecase/bundled/Snakefile") in said
    assert (tmp_path / "empty/results/metrics/mine.csv").exists()
