"""A vision tower that transformers' AutoModel loads, such as DINOv2."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModel

from likecase.config.encoders import Preprocessing, Regions, TransformersEncoder
from likecase.core.errors import UserError
from likecase.encoders.base import Encoder, as_tokens
from likecase.encoders.blocks import block_stack
from likecase.encoders.processor import read_preprocessing
from likecase.encoders.regions import RegionPool
from likecase.models.strict_loading import load_pretrained, named_format
from likecase.models.weights import locate


class VisionTower(Encoder):
    def __init__(self, model: Any, preprocessing: Preprocessing, spec: TransformersEncoder) -> None:
        super().__init__(preprocessing, spec.precision)
        self.vision = model
        self.pooling = spec.pooling

    def image_tokens(self, pixels: Tensor) -> Tensor:
        return as_tokens(self.vision(pixel_values=pixels).last_hidden_state)

    def image_features(self, pixels: Tensor) -> Tensor:
        if self.pooling != "pooler":
            tokens = self.image_tokens(pixels)
            return tokens[:, 0] if self.pooling == "cls" else tokens.mean(1)
        pooled = self.vision(pixel_values=pixels).get("pooler_output")
        if pooled is None:
            raise UserError("This vision tower has no pooled output. Set its `pooling` to cls or mean.")
        return pooled.flatten(1)


class RegionTower(VisionTower):
    """A plain ViT, cut off after the last block that `regions` reads."""

    def __init__(self, model: Any, preprocessing: Preprocessing, spec: TransformersEncoder, regions: Regions) -> None:
        super().__init__(model, preprocessing, spec)
        blocks, patch = block_stack(model), getattr(model.config, "patch_size", None)
        # A tower in stages, such as Swin, states their depths, and its patches merge on the way.
        if not (isinstance(blocks, nn.ModuleList) and isinstance(patch, int)) or hasattr(model.config, "depths"):
            raise UserError(f"`regions` needs a plain ViT, and {spec.weights.source} is not one. Set `regions: null`.")
        if (last := max(regions.layers)) > len(blocks):
            raise UserError(
                f"`regions.layers` names block {last}, and {spec.weights.source} has {len(blocks)}. Lower it."
            )
        del blocks[last:]
        self.regions, self.patch, self.pool = regions, patch, RegionPool()

    def image_features(self, pixels: Tensor) -> Tensor:
        states = self.vision(pixel_values=pixels, output_hidden_states=True).hidden_states
        read = [states[layer] for layer in self.regions.layers]
        return self.pool(read, pixels.shape[-1] // self.patch, self.regions.grid)


def load(spec: TransformersEncoder) -> Encoder:
    folder = locate(spec.weights)
    unused = [r"classifier\."] if spec.pooling == "pooler" else [r"classifier\.", r"pooler\."]
    model = load_pretrained(AutoModel, folder, unused=unused, dtype=torch.float32, **named_format(folder, spec.weights))
    if model.main_input_name != "pixel_values":
        raise UserError(f"{spec.weights.source} is not a vision tower. For CLIP or SigLIP, use `kind: clip`.")
    settings = spec.preprocessing or read_preprocessing(folder)
    return RegionTower(model, settings, spec, spec.regions) if spec.regions else VisionTower(model, settings, spec)
