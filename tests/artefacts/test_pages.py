import re

import pytest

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
    with planned(folder, config, ["pages"]) as (run, *_):
        return [run.planner.plan.jobs[job].rule for job in run.planner.ancestry(run.jobs_of(["pages"]))]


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
    with planned(folder, changed(config, heatmaps={"encoder": "siglip"})) as (run, *_):
        (job,) = (job for job in run.planner.plan.jobs.values() if job.rule == "explain_concepts")
    assert job.settings["encoder"]["kind"] == "clip"
    with pytest.raises(UserError, match=r"heatmaps\.encoder: `dinov2-small` is not among"):
        rules(folder, changed(config, heatmaps={"encoder": "dinov2-small"}))
