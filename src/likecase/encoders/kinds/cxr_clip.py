"""CXR-CLIP (You et al., 2023): Swin-T or ResNet-50 with Bio_ClinicalBERT, from its trainer's checkpoint."""

from collections import OrderedDict
from typing import Any

import torch
from torch import Tensor, nn
from transformers import BertConfig, BertModel, SwinConfig, SwinModel

from likecase.config.encoders import CxrClipEncoder
from likecase.core.errors import UserError
from likecase.encoders.base import Encoder, as_tokens
from likecase.encoders.checkpoint import locate_checkpoint
from likecase.encoders.text import TextTower
from likecase.models.strict_loading import load_part, load_state, read_state
from likecase.models.weights import locate

# Swin's modules as transformers 5 names them, and as the checkpoints (transformers 4) do.
SWIN_NAMES = {
    "attention.q_proj": "attention.self.query",
    "attention.k_proj": "attention.self.key",
    "attention.v_proj": "attention.self.value",
    "attention.relative_position_bias.": "attention.self.",
    "attention.o_proj": "attention.output.dense",
    "mlp.fc1": "intermediate.dense",
    "mlp.fc2": "output.dense",
}
# Index tables that transformers once saved and now computes.
UNUSED = [r".*\.relative_position_index$", r".*\.embeddings\.position_ids$"]


class CxrClip(Encoder):
    def __init__(self, spec: CxrClipEncoder, text: Any, width: int) -> None:
        super().__init__(spec.preprocessing, spec.precision)
        self.is_swin = spec.tower == "swin"
        self.vision, vision_width = _swin(spec) if self.is_swin else _resnet()
        self.text = text
        self.image_projection = nn.Linear(vision_width, width)
        self.text_projection = nn.Linear(text.model.config.hidden_size, width)
        self.logit_scale = nn.Parameter(torch.zeros(()))

    def image_tokens(self, pixels: Tensor) -> Tensor:
        return self.vision(pixel_values=pixels).last_hidden_state if self.is_swin else as_tokens(self.vision(pixels))

    def image_features(self, pixels: Tensor) -> Tensor:
        tokens = self.image_tokens(pixels)
        # Swin has no class token. CXR-CLIP was trained to read the top-left cell as one, not Swin's pooled output.
        return self.image_projection(tokens[:, 0] if self.is_swin else tokens.mean(1))

    def text_features(self, texts: list[str]) -> Tensor:
        return self.text_projection(self.text(texts))

    def stored_as(self, key: str) -> str:
        part, _, rest = key.partition(".")
        if part == "vision":
            for new, old in SWIN_NAMES.items():
                rest = rest.replace(new, old)
            return f"image_encoder.{'image_encoder' if self.is_swin else 'resnet'}.{rest}"
        if part == "text":
            return f"text_encoder.text_encoder.{rest.removeprefix('model.')}"
        return f"{part}.projection.{rest}" if part.endswith("_projection") else key


def _swin(spec: CxrClipEncoder) -> tuple[nn.Module, int]:
    if unknown := sorted(spec.swin.keys() - SwinConfig().to_dict().keys()):
        raise UserError(f"The encoder's `swin` has keys that SwinConfig lacks: {', '.join(unknown)}.")
    model = SwinModel(SwinConfig(**spec.swin))
    return model, model.num_features


def _resnet() -> tuple[nn.Module, int]:
    from torchvision.models import resnet50

    model = resnet50()
    layers = OrderedDict((name, layer) for name, layer in model.named_children() if name not in ("avgpool", "fc"))
    return nn.Sequential(layers), model.fc.in_features


def load(spec: CxrClipEncoder) -> Encoder:
    path, folder = locate_checkpoint(spec.weights), locate(spec.text)
    state = read_state(path, "model")
    text = TextTower(BertModel(load_part(BertConfig, folder)), folder, "last", spec.max_tokens)
    # The longest, so that a missing or misshapen projection is reported by name like any other key.
    width = max((len(value) for key, value in state.items() if "_projection." in key), default=1)
    encoder = CxrClip(spec, text, width)
    load_state(encoder, state, str(path), stored_as=encoder.stored_as, unused=UNUSED)
    encoder.temperature = encoder.logit_scale.neg().exp().item()
    return encoder
