import pytest

from tests.support.mixes import MIXES, Mix
from tests.support.mock_server import MockServer
from tests.support.project import restored


@pytest.fixture(scope="session")
def finished_mixes(tmp_path_factory):
    """Gives the finished project with some features, which is made once."""
    made = {}

    def finished(features):
        if features not in made:
            made[features] = Mix(tmp_path_factory.mktemp("mix"), features, server)
            made[features].run(["all"])
        return made[features]

    with MockServer() as server:
        yield finished


@pytest.fixture(params=MIXES, ids="+".join)
def mix(request, finished_mixes):
    """A finished project that a test may change."""
    mix = finished_mixes(request.param)
    config, rows = mix.config, mix.rows
    with restored(mix.folder):
        yield mix
    mix.config, mix.rows = config, rows
