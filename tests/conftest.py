import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data that docs/development.md describes."""
    if not os.environ.get("LIKECASE_TEST_DATA"):
        pytest.skip("LIKECASE_TEST_DATA is not set, so there is no real data to test on")
    return Path(os.environ["LIKECASE_TEST_DATA"])
