import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from likecase.core.errors import UserError
from likecase.embeddings import extract
from likecase.embeddings.extract import extract_features, read_batches
from likecase.encoders.load import load_encoder
from likecase.models.feature_cache import FeatureCache
from tests.support.tiny_encoders import picture, spec_of, tiny_timm


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return load_encoder(spec_of(tiny_timm(tmp_path_factory.mktemp("tower"))), device="cpu")


@pytest.fixture
def cases(tmp_path):
    for seed in range(7):
        picture(seed=seed).save(tmp_path / f"{seed}.png")
    seeds = [0, 1, 1, 2, 3, 4, 5, 6]
    return pd.DataFrame({"image": [str(tmp_path / f"{seed}.png") for seed in seeds], "image_hash": map(str, seeds)})


@pytest.mark.parametrize(("batch_size", "workers", "seconds"), [(1, 1, 30), (3, 4, 0), (64, 2, 30)])
def test_features_do_not_depend_on_how_the_work_is_cut(
    encoder, cases, tmp_path, monkeypatch, batch_size, workers, seconds
):
    monkeypatch.setattr(extract, "SECONDS_BETWEEN_CHUNKS", seconds)
    for part in (cases[:3], cases):
        extract_features(
            part, lambda: encoder, FeatureCache(tmp_path / "cache"), batch_size=batch_size, workers=workers
        )
    cache = FeatureCache(tmp_path / "cache")
    expected = np.concatenate([encoder.embed_pixels(encoder.read(path)[None]) for path in cases["image"]])
    assert np.array_equal(cache.get(cases["image_hash"]), expected)
    chunks = [np.load(path) for path in cache.folder.glob("*.npy")]
    assert (sum(map(len, chunks)), len(chunks)) == (7, 2 if seconds else 3)
    extract_features(cases, lambda: pytest.fail("loaded a tower with nothing to do"), cache, batch_size=1, workers=1)


def test_a_failed_job_keeps_what_it_had_done(encoder, cases, tmp_path):
    (tmp_path / "5.png").write_bytes(b"")
    with pytest.raises(UserError, match=r"5\.png"):
        extract_features(cases, lambda: encoder, FeatureCache(tmp_path / "cache"), batch_size=2, workers=2)
    assert FeatureCache(tmp_path / "cache").missing(cases["image_hash"]) == ["4", "5", "6"]


@given(st.integers(0, 40), st.integers(1, 7), st.integers(1, 5))
def test_batches_come_in_order_and_reading_stays_close(count, batch_size, workers):
    read, seen = [], []

    class Reader:
        def read(self, path):
            read.append(path)
            return torch.tensor(path)

    for batch in read_batches(Reader(), range(count), batch_size, workers):
        seen += batch.tolist()
        assert len(read) - len(seen) <= max(2 * batch_size, workers)
    assert seen == sorted(read) == list(range(count))
