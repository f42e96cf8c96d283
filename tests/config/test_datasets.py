import pytest
from pydantic import ValidationError

from likecase.config.datasets import Dataset


@pytest.mark.parametrize(
    ("format", "key", "value"),
    [("iu", "columns", {"text": "a"}), ("table", "phantoms", 5), ("arch", "section", "both"), ("iu", "views", ["PA"])],
)
def test_another_formats_option_is_refused_by_key(format, key, value):
    with pytest.raises(ValidationError, match=f"`{key}` is an option of"):
        Dataset(format=format, **{key: value})


@pytest.mark.parametrize("format", ["mimic", "iu", "arch", "table"])
def test_a_frozen_copy_is_valid(format):
    dataset = Dataset(format=format, path="data")
    assert Dataset(**dataset.model_dump(mode="json")) == dataset


def test_phantoms_have_no_path():
    with pytest.raises(ValidationError, match="not both"):
        Dataset(format="mimic", path="data", phantoms=5)
