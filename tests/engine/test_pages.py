import json
import re

import pytest

from likecase.cohort.store import read_cases
from likecase.core.errors import UserError
from likecase.heatmaps.store import read_heatmaps
from likecase.provenance.audit import audit
from tests.support.project import changed, planned, records, run_here, write_project

ONE_GENERATOR = {"regimes": ["zero-shot"], "strategies": ["concepts"], "limit": {"train": 4, "val": 2, "test": 4}}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    return folder, write_project(folder, heatmaps={"cases": 2}, **ONE_GENERATOR)


def rules(folder, config):
    with planned(folder, config, ["pages"]) as (run, _):
        return [run.planner.plan.jobs[job].rule for job in run.planner.ancestry(run.planner.jobs_of(["pages"]))]


def test_a_run_publishes_its_page_with_maps_and_loss(project):
    folder, config = project
    run_here(folder, config)
    (record,) = records(folder, "explain_concepts")
    maps = read_heatmaps(folder / "results" / record.folder).cases
    cases = (folder / "results/pages/mine/data/cases-0.js").read_text()
    assert len(maps) == 2
    assert all(f'"id":"{case_id}"' in cases for case_id in maps)
    assert cases.count('"grid"') == sum(map(len, maps.values())) > 0
    assert 'alt="Loss projector' in (folder / "results/pages/mine/index.html").read_text(encoding="utf-8")


def test_a_page_names_its_sample_and_each_score_and_holds_every_cited_report(project):
    folder, config = project
    run_here(folder, config)
    cohort = read_cases(folder / "results/cohorts/clinic")
    notes = json.loads((folder / "results/pages/mine/summary.json").read_text())["notes"]
    assert notes[0].startswith(f"Scored: 4 of the cohort's {sum(cohort.split == 'test')} test cases")
    script = (folder / "results/pages/mine/data/cases-0.js").read_text()
    cases = json.loads(script.removeprefix('receive("cases-0",').removesuffix(");\n"))
    (index,) = records(folder, "fit_probes")
    ranked_by = {draft["system"]: draft["ranked_by"] for draft in cases[0]["drafts"]}
    assert (ranked_by["copy"], ranked_by["consensus"]) == ("image", index.notes["ranked_by"])
    shown = {(neighbour["case_id"], neighbour["text"]) for case in cases for neighbour in case["neighbours"]}
    assert shown and shown <= set(zip(cohort.case_id, cohort.text, strict=True))


def test_the_front_page_keeps_what_another_config_published(project):
    folder, _ = project
    for name in ("first", "index", "first"):
        experiment = {"dataset": "clinic", "encoder": "tiny", "generators": [], "baselines": "constant"}
        config = project[1] | {"experiments": {name: experiment | {"resamples": 200}}}
        run_here(folder, config)
    links = re.findall(r'<h2><a href="(.*?)"', (folder / "results/pages/index.html").read_text(encoding="utf-8"))
    assert {"first/index.html", "index/index.html"} <= set(links)
    assert all((folder / "results/pages" / link).exists() for link in links)
    assert run_here(folder, config) == []
    assert audit(folder / "results").faults == []


@pytest.mark.parametrize("change", [{"heatmaps": {"cases": 0}}, {"strategies": ["rag"]}, {"generators": []}])
def test_no_model_is_loaded_for_maps_that_nobody_needs(project, change):
    folder, config = project
    assert "explain_concepts" in rules(folder, config)
    assert "explain_concepts" not in rules(folder, changed(config, **change))


def test_the_maps_encoder_needs_a_text_tower(project):
    folder, config = project
    with planned(folder, changed(config, heatmaps={"encoder": "siglip"})) as (run, _):
        (job,) = (job for job in run.planner.plan.jobs.values() if job.rule == "explain_concepts")
    assert job.settings["encoder"]["kind"] == "clip"
    with pytest.raises(UserError, match=r"heatmaps\.encoder: `dinov2-small` is not among"):
        rules(folder, changed(config, heatmaps={"encoder": "dinov2-small"}))
