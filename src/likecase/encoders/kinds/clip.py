"""CLIP and SigLIP in transformers' format."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModel

from likecase.config.encoders import ClipEncoder
from likecase.core.errors import UserError
from likecase.encoders.base import Encoder
from likecase.encoders.processor import read_preprocessing
from likecase.encoders.text import load_tokenizer
from likecase.models.strict_loading import load_pretrained, named_format
from likecase.models.weights import locate


class Clip(Encoder):
    def __init__(self, model: Any, folder: Path, spec: ClipEncoder) -> None:
        super().__init__(spec.preprocessing or read_preprocessing(folder), spec.precision)
        self.point_to(vision=model.vision_model, text=model.text_model)
        self.model = model
        self.tokenizer = load_tokenizer(folder)
        self.temperature = model.logit_scale.neg().exp().item()

    def image_tokens(self, pixels: Tensor) -> Tensor:
        return self.vision(pixel_values=pixels).last_hidden_state

    def image_features(self, pixels: Tensor) -> Tensor:
        return self.model.get_image_features(pixel_values=pixels).pooler_output

    def text_features(self, texts: list[str]) -> Tensor:
        # SigLIP was trained on lower-case text padded to full length with no mask, and reads out the last position.
        siglip = self.model.config.model_type == "siglip"
        batch = self.tokenizer(
            [text.lower() for text in texts] if siglip else texts,
            padding="max_length" if siglip else True,
            truncation=True,
            max_length=self.model.config.text_config.max_position_embeddings,
            return_attention_mask=not siglip,
            return_token_type_ids=False,
            return_tensors="pt",
        )
        return self.model.get_text_features(**batch.to(self.device)).pooler_output


def load(spec: ClipEncoder) -> Encoder:
    folder = locate(spec.weights)
    model = load_pretrained(AutoModel, folder, dtype=torch.float32, **named_format(folder, spec.weights))
    if model.config.model_type not in ("clip", "siglip"):
        raise UserError(
            f"{spec.weights.source} is a {model.config.model_type} model, not CLIP or fixed-resolution SigLIP. "
            "For a vision tower, use `kind: transformers`."
        )
    return Clip(model, folder, spec)
