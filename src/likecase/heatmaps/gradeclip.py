"""Grad-ECLIP (Zhao et al., 2024), as CEMRAG's Section 5.2.2 uses it.

In the last attention layer, with s the cosine of image and text and o the layer's output before its projection:

    H_i = ReLU(u_i * sum_c w_c v_ic),    w = ds/do_cls,    u_i = cos(q_cls, k_i), scaled to [0, 1] over the patches

The layer keeps its own heads, so s is the model's true score. The authors' code reruns the layer with one head.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import normalize

from likecase.core.errors import UserError
from likecase.encoders.base import Encoder
from likecase.heatmaps.attention import last_attention, recording


class UnsuitableTower(UserError):
    def __init__(self, why: str) -> None:
        super().__init__(
            f"Grad-ECLIP does not suit this encoder, since {why}. "
            "Set `heatmaps.encoder` to an encoder with a ViT or Swin tower."
        )


def grad_eclip(encoder: Encoder, pixels: Tensor, texts: Tensor) -> Tensor:
    """[3, H, W] and text embeddings [N, d] to maps [N, side, side]. Each spans 0 to 1, or is 0 throughout."""
    layer = last_attention(encoder.vision)
    if layer is None:
        raise UnsuitableTower("its vision tower has no attention layer of a known layout")
    # In float32 on any device, since gradients of a cosine are too small for half precision.
    with torch.enable_grad(), recording(layer) as passes:
        image = normalize(encoder.image_features(pixels[None].to(encoder.device)))[0]
        scores = (normalize(texts.to(image)) @ image).unbind()
    if len(passes) != 1 or passes[0].keys.shape[:-2] != (1,):
        raise UnsuitableTower("its last attention layer does not take the whole image as one window")
    last = passes[0]
    side = math.isqrt(last.keys.shape[1])
    # A class token and any registers come before the patches.
    keys, values = last.keys[0, -(side**2) :], last.values[0, -(side**2) :]
    spatial = rescale_rows(normalize(last.queries[0]) @ normalize(keys).T)
    maps = values.new_zeros(len(scores), side**2)
    for row, score in enumerate(scores):
        channels = torch.autograd.grad(score, last.output, retain_graph=True)[0][0] @ last.projection
        # Only the tokens that the tower reads out have a gradient: the class token, or each one where they are pooled.
        maps[row] = (spatial * (channels @ values.T)).sum(0).relu()
    return rescale_rows(maps).view(-1, side, side)


def rescale_rows(rows: Tensor) -> Tensor:
    """Each row from 0 to 1, or 0 throughout where it is constant."""
    rows = rows - rows.amin(1, keepdim=True)
    return rows / rows.amax(1, keepdim=True).clamp(min=torch.finfo(rows.dtype).tiny)
