import contextlib

import pytest

from likecase.cli.doctor.checks import check_config
from likecase.cli.doctor.gpu import compare_driver
from likecase.config.load import merge, resolve
from tests.support.project import write_light_project
from tests.support.trees import write_table


def lacking(folder, config):
    with contextlib.chdir(folder):
        return {
            finding.subject: finding.detail for finding in check_config(resolve(config)) if finding.status == "lacks"
        }


def test_a_complete_project_lacks_nothing(project):
    assert lacking(*project) == {}


def test_the_cost_is_among_the_findings(tmp_path):
    config = resolve(write_light_project(tmp_path))
    with contextlib.chdir(tmp_path):
        costs = [finding.detail for finding in check_config(config) if finding.subject == "cost"]
    assert "(rough)" in costs[0] and "taken to have 80 cases" in costs[0]


def test_every_lack_is_named_at_once(project):
    wrong = {"datasets": {"clinic": {"path": "elsewhere.csv"}}, "generators": {"small": {"weights": "./absent"}}}
    found = lacking(project[0], merge(project[1], wrong))
    assert list(found) == ["datasets.clinic", str(project[0] / "absent")]
    assert "elsewhere.csv" in found["datasets.clinic"]


@pytest.mark.parametrize(
    ("driver", "build", "suits"),
    [
        ("12.4", "13.2", False),
        ("13.0", "13.2", True),
        ("13.0", "12.6", True),
        (None, "13.2", True),
        ("12.4", None, False),
    ],
)
def test_a_driver_must_reach_the_builds_major_version(driver, build, suits):
    assert (compare_driver(driver, build) is None) == suits


def test_a_table_without_patients_is_named(project, tmp_path):
    write_table(tmp_path, [{"image": "a.png", "text": "Clear lungs."}])
    config = merge(project[1], {"datasets": {"clinic": {"path": str(tmp_path / "cases.csv")}}})
    assert "independent_cases" in lacking(project[0], config)["datasets.clinic"]
