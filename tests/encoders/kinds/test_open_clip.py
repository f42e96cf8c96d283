import open_clip
import pytest
import torch
from safetensors.torch import save_file
from torch.testing import assert_close
from transformers import BertConfig, BertModel, BertTokenizer

from likecase.core.errors import UserError
from likecase.encoders.load import load_encoder
from tests.support import tiny_encoders as tiny
from tests.support.encoder_references import noise, vit_tokens


def test_biomedclip_layout(tmp_path):
    encoder = load_encoder(tiny.spec_of(tiny.tiny_biomedclip(tmp_path)), device="cpu")
    state = torch.load(tmp_path / "model" / "open_clip_pytorch_model.bin")
    tokens = vit_tokens(tiny.unprefixed("visual.trunk.", state), noise(1, 160))
    assert_close(encoder.tokens(noise(1, 160)), tokens[:, 1:], atol=1e-4, rtol=0)
    assert_close(
        encoder.embed_pixels(noise(1, 160)), tokens[:, 0] @ state["visual.head.proj.weight"].T, atol=1e-4, rtol=0
    )

    config, tokenizer = BertConfig.from_pretrained(tmp_path / "text"), BertTokenizer.from_pretrained(tmp_path / "text")
    bert = BertModel.from_pretrained(None, config=config, state_dict=tiny.unprefixed("text.transformer.", state))
    first = torch.cat([bert(**tokenizer(text, return_tensors="pt")).last_hidden_state[:, 0] for text in tiny.TEXTS])
    expected = torch.nn.functional.gelu(first @ state["text.proj.0.weight"].T) @ state["text.proj.2.weight"].T
    assert_close(encoder.embed_texts(tiny.TEXTS), expected)


def test_a_text_tower_from_another_folder_must_be_given(tmp_path):
    with pytest.raises(UserError, match=r"BiomedBERT.*`text`"):
        load_encoder(tiny.spec_of(tiny.tiny_biomedclip(tmp_path) | {"text": None}))


def test_open_clips_own_towers_give_what_its_factory_does(tmp_path):
    vision = {"image_size": tiny.SIDE, "patch_size": 8, "layers": 2, "width": 16, "head_width": 8}
    config = {"embed_dim": 8, "vision_cfg": vision, "text_cfg": {"width": 8, "heads": 2, "layers": 1}}
    tiny.write_json(
        tmp_path / "open_clip_config.json", {"model_cfg": config, "preprocess_cfg": {"mean": [0.1, 0.2, 0.3]}}
    )
    save_file(tiny.randomised(open_clip.CLIP(**config)).state_dict(), tmp_path / "open_clip_model.safetensors")
    model, transform = open_clip.create_model_from_pretrained(f"local-dir:{tmp_path}")
    encoder = load_encoder(tiny.spec_of({"kind": "open-clip", "weights": str(tmp_path)}), device="cpu")
    assert_close(encoder.preprocess(tiny.picture()), transform(tiny.picture()), atol=0.02, rtol=0)
    assert_close(encoder.embed_pixels(noise()), model.eval().encode_image(noise()))
    assert_close(encoder.embed_texts(tiny.TEXTS), model.encode_text(open_clip.tokenize(tiny.TEXTS)))
    assert encoder.tokens(noise()).shape == (3, 16, 16)
