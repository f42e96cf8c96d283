import os
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings

from tests.support.project import CODE, planning_with, run_here, write_project

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Whole runs go first, so that no worker is left with a long file at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("workflow", "guarantees"))


@pytest.fixture(scope="session", autouse=True)
def quick_runs():
    """The code is hashed once for all tests, and no test outlives a power cut, so none waits for the disk."""
    with planning_with(CODE), mock.patch("os.fsync"):
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data that docs/development.md describes."""
    if not os.environ.get("LIKECASE_TEST_DATA"):
        pytest.skip("LIKECASE_TEST_DATA is not set, so there is no real data to test on")
    return Path(os.environ["LIKECASE_TEST_DATA"])


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """The folder and config of a finished run. Tests may add to its results, but change only a copy of them."""
    folder = tmp_path_factory.mktemp("project")
    config = write_project(folder)
    run_here(folder, config)
    return folder, config
