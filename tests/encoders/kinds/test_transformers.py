import pytest
import torch
import transformers
from torch.testing import assert_close

from likecase.core.errors import UserError
from likecase.encoders.load import load_encoder
from tests.support import tiny_encoders as tiny
from tests.support.encoder_references import catalogue, noise


def load(entry):
    return load_encoder(tiny.spec_of(entry), device="cpu")


@pytest.mark.parametrize("pooling", ["pooler", "cls", "mean"])
def test_pooling(tmp_path, pooling):
    encoder = load(tiny.tiny_dinov2(tmp_path) | {"pooling": pooling})
    tokens = transformers.Dinov2Model.from_pretrained(tmp_path)(noise()).last_hidden_state
    assert_close(encoder.tokens(noise()), tokens)
    assert_close(encoder.embed_pixels(noise()), tokens.mean(1) if pooling == "mean" else tokens[:, 0])


def test_a_classifier_without_a_pooler_loads_only_where_none_is_needed(tmp_path):
    config = transformers.ViTConfig(image_size=tiny.SIDE, patch_size=8, **tiny.LAYERS)
    model = tiny.randomised(transformers.ViTForImageClassification(config))
    model.save_pretrained(tmp_path)
    entry = {"kind": "transformers", "weights": str(tmp_path), "preprocessing": {"resize": tiny.SIDE}}
    with pytest.raises(UserError, match=r"pooler\.dense\.weight"):
        load(entry)
    assert_close(load(entry | {"pooling": "cls"}).embed_pixels(noise()), model.vit(noise()).last_hidden_state[:, 0])


def test_the_wrong_kind_of_model_is_named(tmp_path):
    with pytest.raises(UserError, match="kind: clip"):
        load(tiny.tiny_clip(tmp_path / "clip") | {"kind": "transformers"})
    with pytest.raises(UserError, match="kind: transformers"):
        load(tiny.tiny_dinov2(tmp_path / "dinov2") | {"kind": "clip"})
    with pytest.raises(UserError, match="no text tower"):
        load(tiny.tiny_dinov2(tmp_path / "dinov2")).embed_texts(["clear"])


@pytest.mark.parametrize("build", [tiny.tiny_clip, tiny.tiny_siglip])
def test_clip_and_siglip_give_transformers_own_embeddings(tmp_path, build):
    encoder = load(build(tmp_path))
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    model = transformers.AutoModel.from_pretrained(tmp_path)
    texts = torch.nn.functional.normalize(encoder.embed_texts(tiny.TEXTS))
    padding = {"padding": "max_length", "max_length": 64} if build is tiny.tiny_siglip else {}
    for text, found in zip(tiny.TEXTS, texts, strict=True):
        expected = model(input_ids=torch.tensor(tokenizer([text.lower()], **padding).input_ids), pixel_values=noise())
        assert_close(found, expected.text_embeds[0])
    assert_close(torch.nn.functional.normalize(encoder.embed_pixels(noise())), expected.image_embeds)


@pytest.mark.slow
def test_real_dinov2_gives_what_transformers_does():
    encoder, image = load(catalogue()["dinov2-small"]), tiny.picture(700, 531)
    inputs = transformers.AutoImageProcessor.from_pretrained("facebook/dinov2-small")(image, return_tensors="pt")
    expected = transformers.AutoModel.from_pretrained("facebook/dinov2-small")(**inputs).pooler_output
    assert torch.cosine_similarity(encoder.embed_pixels(encoder.preprocess(image)[None]), expected) > 0.9995
