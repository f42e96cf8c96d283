"""A state dict with timm's key names: UNI, Virchow, PathDINO and their like."""

from typing import Any

import timm
import torch
from torch import Tensor

from likecase.config.encoders import TimmEncoder
from likecase.core.errors import UserError
from likecase.encoders.base import Encoder, as_tokens
from likecase.encoders.checkpoint import locate_checkpoint
from likecase.models.strict_loading import load_state, read_state


class TimmTower(Encoder):
    def __init__(self, model: Any, spec: TimmEncoder) -> None:
        super().__init__(spec.preprocessing, spec.precision)
        self.vision = model
        self.pooling = spec.pooling

    def image_tokens(self, pixels: Tensor) -> Tensor:
        model: Any = self.vision
        features = model.forward_features(pixels)
        return features.flatten(1, 2) if getattr(model, "output_fmt", None) == "NHWC" else as_tokens(features)

    def image_features(self, pixels: Tensor) -> Tensor:
        model: Any = self.vision
        if self.pooling == "pooler":
            pooled = model.forward_head(model.forward_features(pixels), pre_logits=True)
            if pooled.ndim != 2:
                raise UserError("This timm model does not pool its tokens. Set its `pooling` to cls or cls+mean.")
            return pooled
        tokens = self.image_tokens(pixels)
        if self.pooling == "cls":
            return tokens[:, 0]
        # The prefix is the class token and any registers: 1 token in Virchow, 5 in Virchow2.
        return torch.cat([tokens[:, 0], tokens[:, model.num_prefix_tokens :].mean(1)], dim=1)


def build(spec: TimmEncoder) -> Any:
    if not timm.is_model(spec.architecture):
        raise UserError(f"timm has no architecture {spec.architecture}. `timm.list_models()` gives the names.")
    swiglu = {"mlp_layer": timm.layers.SwiGLUPacked, "act_layer": torch.nn.SiLU} if spec.swiglu else {}
    try:
        model = timm.create_model(spec.architecture, pretrained=False, **{"num_classes": 0, **swiglu, **spec.arguments})
    except (TypeError, ValueError, AssertionError) as error:
        raise UserError(f"timm cannot build {spec.architecture} with the encoder's `arguments`: {error}") from error
    if spec.pooling != "pooler" and getattr(model, "cls_token", None) is None:
        raise UserError(f"{spec.architecture} has no class token. Set the encoder's `pooling` to pooler.")
    return model


def load(spec: TimmEncoder) -> Encoder:
    path = locate_checkpoint(spec.weights)
    model = build(spec)
    state = {key.removeprefix(spec.strip_prefix): value for key, value in read_state(path).items()}
    classifier = model.pretrained_cfg.get("classifier")
    unused = [rf"{classifier}\.(weight|bias)$"] if isinstance(classifier, str) else []
    load_state(model, state, str(path), unused=unused)
    return TimmTower(model, spec)
