"""The composed generator's projector, which CEMRAG calls Phi_CLIP."""

import torch
from torch import Tensor, nn

EPSILON = 1e-6


class LinearProjector(nn.Module):
    """One affine map, trained between fixed scales.

    Medical images look alike, so a tower's features are mostly a constant, and language models' embeddings differ
    forty-fold in size. With standardised inputs and outputs in the embeddings' units, one learning rate suits any pair.
    """

    mean: Tensor
    spread: Tensor
    gain: Tensor

    def __init__(self, width: int, words: Tensor) -> None:
        """`words` is a sample of the language model's input embeddings."""
        super().__init__()
        self.linear = nn.Linear(width, words.shape[1])
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))
        self.register_buffer("gain", words.float().square().mean().sqrt())

    def standardise_like(self, features: Tensor) -> None:
        tokens = features.flatten(0, 1).float()
        variance, mean = torch.var_mean(tokens, dim=0, correction=0)
        self.mean.copy_(mean)
        # A channel that is nearly constant in the sample must not blow up on another image.
        self.spread.copy_((variance + 0.01 * variance.mean() + EPSILON).sqrt())

    def forward(self, features: Tensor) -> Tensor:
        projected: Tensor = self.linear((features - self.mean) / self.spread)
        return self.gain * projected
