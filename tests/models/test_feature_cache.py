import numpy as np

from likecase.models.feature_cache import FeatureCache


def test_rows_come_back_in_the_order_asked_across_chunks_and_jobs(tmp_path):
    rows = np.arange(24, dtype=np.float16).reshape(4, 2, 3)
    FeatureCache(tmp_path).put(["a", "b"], rows[:2])
    FeatureCache(tmp_path).put(["c", "d"], rows[2:])
    cache = FeatureCache(tmp_path)
    assert np.array_equal(cache.get(["d", "a", "d", "b"]), rows[[3, 0, 3, 1]])
    assert cache.missing(["e", "a", "e", "f"]) == ["e", "f"]


def test_a_chunk_whose_job_died_before_listing_it_is_not_read(tmp_path):
    FeatureCache(tmp_path).put(["a"], np.ones((1, 2)))
    next(tmp_path.glob("*.json")).unlink()
    assert FeatureCache(tmp_path).missing(["a"]) == ["a"]
