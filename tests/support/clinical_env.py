import pytest

from likecase.scoring.clinical.environment import build_environment, default_cache


@pytest.fixture(scope="session")
def clinical_python():
    """The Python of the clinical environment, built once under LIKECASE_CACHE or the user's cache folder."""
    return build_environment(default_cache())
