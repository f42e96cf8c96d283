import tracemalloc

import h5py
import numpy as np
import pandas as pd
import pytest
import torch

from likecase.core.errors import UserError
from likecase.embeddings.saved import read_vectors

ALL = slice(None)
PATCHES = np.random.default_rng(0).normal(size=(3, 5000, 4)).astype(np.float32)


def cases(names=("a.1", "b", "c")):
    images = [f"/thumbnails/{name}.jpg" for name in names]
    return pd.DataFrame({"case_id": [f"case{n}" for n in range(len(names))], "image": images, "image_hash": images})


def save(path, array, key="features"):
    if path.suffix == ".h5":
        with h5py.File(path, "a") as file:
            file[key] = array
    elif path.suffix == ".pt":
        torch.save(torch.tensor(array, requires_grad=True), path)
    else:
        np.save(path, array)


@pytest.mark.parametrize("suffix", [".h5", ".npy", ".pt"])
@pytest.mark.parametrize("names", [("a.1", "b", "c"), ("a.1.jpg", "b.jpg", "c.jpg"), ("case0", "case1", "case2")])
def test_a_file_for_each_image_gives_the_mean_of_its_patches(tmp_path, suffix, names):
    means = PATCHES.astype(float).mean(axis=1)
    for name, array in zip(names, [PATCHES[0], PATCHES[1][None], means[2]], strict=True):
        save(tmp_path / f"{name}{suffix}", array)
    np.testing.assert_allclose(read_vectors(tmp_path, cases(), ALL), means, atol=1e-7)
    np.testing.assert_allclose(read_vectors(tmp_path, cases(), slice(1, None, 2)), means[1:2], atol=1e-7)
    assert len(read_vectors(tmp_path, cases(), slice(3, None, 4))) == 0


def test_one_array_is_matched_by_its_ids(tmp_path):
    ids, rows = ["other", "case2", "case0", "case1"], PATCHES[0, :4]
    np.savez(tmp_path / "all.npz", case_id=ids, embedding=rows)
    save(tmp_path / "all.h5", ids, "case_id")
    save(tmp_path / "all.h5", rows, "embedding")
    for name in "all.npz", "all.h5":
        assert np.array_equal(read_vectors(tmp_path / name, cases(), ALL), rows[[2, 3, 1]])
    np.savez(tmp_path / "all.npz", case_id=np.array(ids, object), embedding=rows)
    with pytest.raises(UserError, match="with no Python objects"):
        read_vectors(tmp_path / "all.npz", cases(), ALL)


def test_every_unusable_vector_is_named_at_once(tmp_path):
    vectors = {"a": [1.0, 2], "b": [3.0, 4], "empty": np.empty((0, 2)), "nan": [[1, np.nan]], "wide": [1.0, 2, 3]}
    for name, vector in (vectors | {"deep": np.ones((2, 2, 2)), "zero": [0.0, 0]}).items():
        save(tmp_path / f"{name}.h5", vector)
    with pytest.raises(UserError) as error:
        read_vectors(tmp_path, cases([*vectors, "deep", "zero", "lost"]), ALL)
    assert str(error.value).splitlines()[1:-1] == [
        "  it is empty, for 1: case2",
        "  it holds NaN or infinity, for 1: case3",
        "  its shape is [3], not [2], for 1: case4",
        "  its shape is [2, 2, 2], not [2], for 1: case5",
        "  it is all zeros, for 1: case6",
        "  it is missing, for 1: case7",
    ]


def test_a_name_that_two_images_or_two_files_share_is_refused(tmp_path):
    save(tmp_path / "a.npy", [1.0])
    with pytest.raises(UserError, match="go by a"):
        read_vectors(tmp_path, cases(["x/a", "y/a"]), ALL)
    with pytest.raises(UserError, match="go by a"):
        read_vectors(tmp_path, cases(["x/a"]), ALL, archive=cases(["y/a"]))
    with pytest.raises(UserError, match=r"its shape is \[1\], not \[width\]"):
        read_vectors(tmp_path, cases(["a"]), ALL)
    save(tmp_path / "a.h5", [2.0])
    with pytest.raises(UserError, match="go by a"):
        read_vectors(tmp_path, cases(["a"]), ALL)


def test_a_file_that_would_run_code_or_lacks_features_is_refused(tmp_path):
    torch.save(pd.Series([1.0]), tmp_path / "a.pt")
    with pytest.raises(UserError, match="UnpicklingError"):
        read_vectors(tmp_path, cases(["a"]), ALL)
    save(tmp_path / "b.h5", [[1, 2]], "coords")
    with pytest.raises(UserError, match=r"has no `features`.* only coords"):
        read_vectors(tmp_path, cases(["b"]), ALL)


def test_memory_holds_one_block_of_patches(tmp_path):
    for n in range(20):
        save(tmp_path / f"{n}.h5", np.ones((20_000, 16), np.float32))
    tracemalloc.start()
    read_vectors(tmp_path, cases(list(map(str, range(20)))), ALL)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 16 * 4
