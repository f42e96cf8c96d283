"""CONCH's image tower (Lu et al., 2024), through its makers' package."""

import sys
from typing import Any

from torch import Tensor

from likecase.config.encoders import ConchEncoder
from likecase.core.errors import UserError
from likecase.encoders.base import Encoder
from likecase.encoders.checkpoint import locate_checkpoint
from likecase.models.strict_loading import DAMAGED, load_state, read_state

POSITIONS = "visual.trunk.pos_embed"
# The text side and the captioning pool, parts of which were not released.
UNUSED = [r"text\.", r"text_decoder\.", r"logit_scale$", r"visual\.(attn_pool|ln)_caption\."]


class Conch(Encoder):
    def __init__(self, model: Any, spec: ConchEncoder) -> None:
        super().__init__(spec.preprocessing, spec.precision)
        self.point_to(vision=model.visual)
        self.model = model

    def image_tokens(self, pixels: Tensor) -> Tensor:
        return self.model.visual.trunk.forward_features(pixels)

    def image_features(self, pixels: Tensor) -> Tensor:
        # Its makers' setting for work on images alone.
        return self.model.encode_image(pixels, proj_contrast=False, normalize=False)


def load(spec: ConchEncoder) -> Encoder:
    try:
        from conch.open_clip_custom import create_model_from_pretrained
    except ImportError as error:
        raise UserError(
            f"CONCH needs its makers' package, which did not import ({error}). Install it into this environment: "
            f"uv pip install --python {sys.executable} git+https://github.com/mahmoodlab/CONCH"
        ) from error
    path = locate_checkpoint(spec.weights)
    state = {key.removeprefix("module."): value for key, value in read_state(path).items()}
    try:
        model, _ = create_model_from_pretrained(spec.architecture, str(path))
    except (KeyError, *DAMAGED) as error:
        raise UserError(f"The weights of {path} do not fit {spec.architecture}: {error}") from error
    if POSITIONS in state:
        # The package resamples these where the checkpoint was trained at another size.
        state[POSITIONS] = model.visual.trunk.pos_embed.detach()
    # The package ignores missing and unexpected keys.
    load_state(model, state, str(path), unused=UNUSED)
    return Conch(model, spec)
