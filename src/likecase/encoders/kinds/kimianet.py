"""KimiaNet (Riasatian et al., 2021): DenseNet-121 fine-tuned on pathology patches."""

from torch import Tensor
from torchvision.models import densenet121

from likecase.config.encoders import KimiaNetEncoder
from likecase.encoders.base import Encoder, as_tokens
from likecase.encoders.checkpoint import locate_checkpoint
from likecase.models.strict_loading import load_state, read_state


class KimiaNet(Encoder):
    def __init__(self, spec: KimiaNetEncoder) -> None:
        super().__init__(spec.preprocessing, spec.precision)
        self.vision = densenet121().features

    def image_tokens(self, pixels: Tensor) -> Tensor:
        return as_tokens(self.vision(pixels))

    def image_features(self, pixels: Tensor) -> Tensor:
        # Unlike torchvision's DenseNet, it has no ReLU before the pool.
        return self.image_tokens(pixels).mean(1)


def load(spec: KimiaNetEncoder) -> Encoder:
    path = locate_checkpoint(spec.weights)
    encoder = KimiaNet(spec)
    load_state(
        encoder.vision, read_state(path), str(path), stored_as="module.model.0.{}".format, unused=[r"module\.fc_4\."]
    )
    return encoder
