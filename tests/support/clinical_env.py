import pytest

from likecase.plugins.environment import Requirements, build_environment

CLINICAL = Requirements.read("envs/clinical.txt", ours=True)


@pytest.fixture(scope="session")
def clinical_python():
    """The Python of the clinical environment, built once under LIKECASE_CACHE or the user's cache folder."""
    return build_environment(CLINICAL)
