from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from likecase.core.errors import UserError
from likecase.core.files import write_json
from likecase.core.hashing import hash_file
from likecase.records.store import ORDER, write_systems
from likecase.review.sample import display_copy, read_pairs, sample_pairs
from tests.support.drafts import system

DRAFTS = system("copy", ["text"] * 60, ["reference"] * 60, per_group=3)
PAIRS = list(zip(DRAFTS, DRAFTS, strict=True))


@given(st.integers(1, 25), st.integers(0, 99))
def test_a_sample_has_independent_cases_and_depends_on_the_seed_alone(count, seed):
    sample = sample_pairs(PAIRS, count, seed)
    assert len({first.group_id for first, _ in sample}) == len(sample) == min(count, 20)
    assert sample == sample_pairs(PAIRS[::-1], count + 1, seed)[:count]
    assert count < 5 or sample != sample_pairs(PAIRS, count, seed + 1)


def test_a_sweep_is_reviewed_at_the_point_that_is_named(tmp_path):
    write_json(tmp_path / "generations/mine" / ORDER, [])
    for point in ("seed=0", "seed=1"):
        write_systems(tmp_path / "generations/mine" / point, [system(name, [point], ["x"]) for name in ("a", "b")])
    assert [first.text for first, _ in read_pairs(tmp_path, "mine/seed=1", ["a", "b"], None)] == ["seed=1"]
    with pytest.raises(UserError, match=r"is a sweep.*mine/seed=0; mine/seed=1"):
        read_pairs(tmp_path, "mine", ["a", "b"], None)


def test_a_large_image_is_shown_smaller_and_upright_without_its_tags(tmp_path):
    path, exif = tmp_path / "slide.jpg", Image.Exif()
    exif.update({0x010E: "diagnosis", 0x0112: 6})
    Image.new("RGB", (3000, 1500), "pink").save(path, exif=exif, comment="diagnosis")
    png = display_copy(DRAFTS[0].model_copy(update={"image": str(path), "image_hash": hash_file(path)}))
    assert Image.open(BytesIO(png)).size == (1024, 2048)
    assert b"diagnosis" not in png
