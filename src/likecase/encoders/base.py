"""What every encoder offers, whatever its loader."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn

from likecase.config.base import Precision
from likecase.config.encoders import Preprocessing
from likecase.core.errors import UserError
from likecase.core.progress import Progress
from likecase.encoders.preprocess import to_pixels
from likecase.models.devices import best_device, dtype_on
from likecase.readers.images.load import load_image

TEXTS_PER_BATCH = 32


class Encoder(nn.Module):
    """Weights stay in float32 and a GPU computes under autocast. Results are float32, on the encoder's device.

    Nothing here turns gradients off. A loaded encoder is frozen, so it builds a graph only for pixels that ask for one.
    """

    vision: nn.Module
    text: nn.Module
    """The text tower, where there is one."""
    temperature: float
    """What cosines were divided by when the two towers were trained together."""

    def __init__(self, preprocessing: Preprocessing, precision: Precision) -> None:
        super().__init__()
        self.preprocessing = preprocessing
        self.precision = precision

    def point_to(self, **towers: nn.Module) -> None:
        """Names towers that lie inside a model held here, without registering their weights under a second name."""
        vars(self).update(towers)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def preprocess(self, image: Image.Image) -> Tensor:
        return to_pixels(self.preprocessing, image)

    def read(self, path: Path | str) -> Tensor:
        # Twice the size needed leaves the last step, and so the look of the result, to the model's own filter.
        return self.preprocess(load_image(Path(path), at_least=2 * self.preprocessing.resize))

    def embed_pixels(self, pixels: Tensor) -> Tensor:
        """[B, 3, H, W] to [B, d], not normalised."""
        return self._run(self.image_features, pixels)

    def tokens(self, pixels: Tensor) -> Tensor:
        """[B, 3, H, W] to [B, T, width]: the last block's output, before any pooling or projection."""
        return self._run(self.image_tokens, pixels)

    def embed_texts(self, texts: Sequence[str]) -> Tensor:
        """[N, d], not normalised. Equal texts get equal rows."""
        with self._autocast():
            return self._finite(in_batches(self.text_features, texts))

    def image_features(self, pixels: Tensor) -> Tensor:
        raise NotImplementedError

    def image_tokens(self, pixels: Tensor) -> Tensor:
        raise NotImplementedError

    def text_features(self, texts: list[str]) -> Tensor:
        raise UserError("This encoder has no text tower. Make it the `vision` of an encoder of kind `paired`.")

    def _run(self, compute: Callable[[Tensor], Tensor], pixels: Tensor) -> Tensor:
        # Matrix kernels round differently for each batch size. A CPU gains little from batches, so it takes images
        # singly, and a cached feature is then the same to the last bit whichever job computed it.
        singly = self.device.type == "cpu" and not self.training
        pixels = pixels.to(self.device, torch.float32)
        with self._autocast():
            parts = [compute(part).float() for part in (pixels.split(1) if singly else [pixels])]
        return self._finite(torch.cat(parts))

    def _autocast(self) -> AbstractContextManager[Any]:
        dtype = dtype_on(self.device, self.precision)
        return nullcontext() if dtype == torch.float32 else torch.autocast(self.device.type, dtype)

    def _finite(self, values: Tensor) -> Tensor:
        if not values.isfinite().all():
            raise UserError(
                "The encoder gave numbers that are not finite. On a GPU, set its `precision` to bfloat16 or float32; "
                "otherwise its weights are damaged."
            )
        return values


def precision_used(asked: Any) -> str:
    """The precision that a model whose entry says `asked` computes in on this machine."""
    return str(dtype_on(best_device(), asked)).removeprefix("torch.")


def as_tokens(features: Tensor) -> Tensor:
    """A convolutional tower's [B, C, H, W] map as [B, H*W, C], row by row. Tokens pass through."""
    return features.flatten(2).transpose(1, 2) if features.ndim == 4 else features


def in_batches(embed: Callable[[list[str]], Tensor], texts: Sequence[str]) -> Tensor:
    """A float32 row for each text. Each distinct text is embedded once, beside others of like length."""
    # With no texts, an empty one still tells the width.
    distinct = sorted(dict.fromkeys(texts), key=len) or [""]
    progress = Progress("embedding texts", len(distinct))
    parts = []
    for start in range(0, len(distinct), TEXTS_PER_BATCH):
        # A copy, since one token's row would keep the whole batch's states in memory.
        parts.append(embed(distinct[start : start + TEXTS_PER_BATCH]).to(torch.float32, copy=True))
        progress.advance(len(parts[-1]))
    rows = {text: row for row, text in enumerate(distinct)}
    return torch.cat(parts)[torch.tensor([rows[text] for text in texts], dtype=torch.long)]
