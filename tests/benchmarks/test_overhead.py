import pytest

from benchmarks.speed import overhead
from likecase.core.errors import UserError
from tests.support.project import likecase, records, write_light_project


@pytest.mark.slow
def test_only_a_finished_run_is_timed(tmp_path):
    write_light_project(tmp_path)
    flags = ["cohorts"]
    with pytest.raises(UserError, match="has work left"):
        overhead.run(tmp_path, flags, rounds=1)
    likecase(tmp_path, "run", *flags)
    made = records(tmp_path)
    report = overhead.run(tmp_path, flags, rounds=1)
    assert report["agrees"] is True
    assert report["start_up"]["jobs"] == len(made)
    assert records(tmp_path) == made
