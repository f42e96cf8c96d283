"""Published checkpoints against their own libraries."""

import open_clip
import pytest
import torch
import transformers

from likecase.config.encoders import ClipEncoder, OpenClipEncoder, TransformersEncoder
from likecase.core.errors import UserError
from likecase.encoders.load import load_encoder
from likecase.models.weights import locate
from tests.support.tiny_encoders import picture

pytestmark = pytest.mark.slow
IMAGE = picture(700, 531)
TEXTS = ["Small left Pleural Effusion.", "no pneumothorax", "The heart is enlarged, but the lungs are clear. " * 20]


def loaded(spec):
    """The encoder and its folder."""
    try:
        folder = locate(spec.weights)
    except UserError as error:
        pytest.skip(str(error))
    return load_encoder(spec, device="cpu"), folder


def assert_alike(ours, theirs, least=0.99999):
    assert torch.cosine_similarity(ours, theirs).min() > least


@torch.no_grad()
def test_dinov2_base():
    encoder, folder = loaded(TransformersEncoder(weights="facebook/dinov2-base"))
    pixels = transformers.AutoImageProcessor.from_pretrained(folder)(IMAGE, return_tensors="pt")["pixel_values"]
    expected = transformers.AutoModel.from_pretrained(folder)(pixels).pooler_output
    assert_alike(encoder.embed_pixels(pixels), expected)
    assert_alike(encoder.embed_pixels(encoder.preprocess(IMAGE)[None]), expected, 0.9995)


@torch.no_grad()
def test_siglip2_in_transformers():
    encoder, folder = loaded(ClipEncoder(weights="google/siglip2-base-patch16-224"))
    # The model was trained on lower-case text, padded to 64 tokens.
    options = {"padding": "max_length", "truncation": True, "max_length": 64, "return_tensors": "pt"}
    processor = transformers.AutoProcessor.from_pretrained(folder)
    inputs = processor(images=IMAGE, text=[text.lower() for text in TEXTS], **options)
    expected = transformers.AutoModel.from_pretrained(folder)(**inputs)
    assert_alike(encoder.embed_pixels(encoder.preprocess(IMAGE)[None]), expected.image_embeds, 0.9995)
    assert_alike(encoder.text_features(TEXTS), expected.text_embeds)


@torch.no_grad()
def test_siglip2_in_open_clip():
    encoder, folder = loaded(OpenClipEncoder(weights="timm/ViT-B-16-SigLIP2"))
    model, preprocess = open_clip.create_model_from_pretrained(f"local-dir:{folder}")
    tokens = open_clip.get_tokenizer(f"local-dir:{folder}")(TEXTS)
    pixels = encoder.preprocess(IMAGE)[None]
    assert_alike(encoder.embed_pixels(pixels), model.eval().encode_image(preprocess(IMAGE)[None]))
    assert_alike(encoder.text_features(TEXTS), model.encode_text(tokens))
    assert encoder.tokens(pixels).shape == (1, 196, 768)
