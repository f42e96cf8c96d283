import pytest
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from transformers import AutoImageProcessor

from likecase.config.encoders import Preprocessing
from likecase.core.errors import UserError
from likecase.encoders.load import load_encoder
from likecase.encoders.preprocess import field_of_view, to_pixels
from likecase.encoders.processor import read_preprocessing
from tests.support.encoder_references import torchvision_pixels
from tests.support.tiny_encoders import picture, spec_of, tiny_timm, write_json

# Two grey levels, over the smallest standard deviation here.
ROUNDING = {"atol": 2.01 / 255 / 0.224, "rtol": 0}
SIDES = st.integers(9, 150)


@given(SIDES, SIDES, st.integers(20, 32), st.sampled_from(["bilinear", "bicubic"]), st.sampled_from(["L", "RGB", "P"]))
def test_pixels_are_torchvisions(width, height, crop, interpolation, mode):
    settings, image = (
        Preprocessing(resize=32, crop=crop, interpolation=interpolation),
        picture(width, height).convert(mode),
    )
    assert_close(to_pixels(settings, image), torchvision_pixels(image, settings), **ROUNDING)


@pytest.mark.parametrize(
    "config",
    [
        {"image_processor_type": "BitImageProcessor", "size": {"shortest_edge": 36}, "crop_size": 32},
        {"feature_extractor_type": "CLIPFeatureExtractor", "size": 32, "crop_size": 32},
        {"image_processor_type": "SiglipImageProcessor", "size": {"height": 32, "width": 32}},
        {"image_processor_type": "ViTImageProcessor", "size": 32, "do_normalize": False},
        {"image_processor_type": "ConvNextImageProcessor", "size": 32, "crop_pct": 0.875},
        {"image_processor_type": "ConvNextImageProcessor", "size": 384},
    ],
)
def test_pixels_are_the_image_processors(tmp_path, config):
    write_json(tmp_path / "preprocessor_config.json", config)
    processor, settings = AutoImageProcessor.from_pretrained(tmp_path), read_preprocessing(tmp_path)
    for image in (picture(57, 44), picture(70, 106), picture(35, 32), picture(20, 20)):
        assert_close(to_pixels(settings, image), processor(image, return_tensors="pt").pixel_values[0], **ROUNDING)


def test_a_processor_that_cannot_be_restated_is_refused(tmp_path):
    config = {"image_processor_type": "ViTImageProcessor", "size": {"height": 32, "width": 64}}
    write_json(tmp_path / "preprocessor_config.json", config)
    with pytest.raises(UserError, match="`preprocessing`"):
        read_preprocessing(tmp_path)


def test_field_of_view():
    assert field_of_view(Preprocessing(resize=256, crop=224), 1024, 512) == (288, 32, 736, 480)
    assert field_of_view(Preprocessing(stretch=True), 1024, 512) == (0, 0, 1024, 512)


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_reading_at_reduced_size_changes_little(tmp_path, name):
    encoder, image = load_encoder(spec_of(tiny_timm(tmp_path))), picture(640, 512).convert("L")
    image.save(tmp_path / name, quality=95)
    assert (encoder.read(tmp_path / name) - encoder.preprocess(image)).abs().mean() < 0.02
