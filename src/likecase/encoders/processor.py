"""A transformers image processor, restated as settings, so that every encoder's field of view is known."""

from pathlib import Path
from typing import Any

from PIL import Image
from transformers import AutoImageProcessor

from likecase.config.encoders import Preprocessing
from likecase.core.errors import UserError
from likecase.models.strict_loading import load_part

# ConvNeXt's processor, which ResNets share, crops below this size and stretches from it on.
CONVNEXT_STRETCHES_FROM = 384


def read_preprocessing(folder: Path) -> Preprocessing:
    processor = load_part(AutoImageProcessor, folder)
    try:
        return _restate(processor)
    except (ValueError, TypeError, AttributeError) as error:
        raise UserError(
            f"The image processor of {folder} is not a plain resize, square crop and normalisation. "
            "Give the encoder's entry a `preprocessing` of its own."
        ) from error


def _restate(processor: Any) -> Preprocessing:
    if not (processor.do_resize and processor.do_rescale) or abs(processor.rescale_factor * 255 - 1) > 1e-6:
        raise ValueError("unusual resizing or rescaling")
    if getattr(processor, "do_pad", False) or processor.size.get("longest_edge"):
        raise ValueError("padding or a limit on the longer side")
    shorter = processor.size.get("shortest_edge")
    resize, stretch = (shorter, False) if shorter else (_side(processor.size), True)
    crop = _side(processor.crop_size) if getattr(processor, "do_center_crop", False) else None
    if shorter and getattr(processor, "crop_pct", None):
        stretch = shorter >= CONVNEXT_STRETCHES_FROM
        resize, crop = shorter if stretch else int(shorter / processor.crop_pct), shorter
    return Preprocessing.model_validate(
        {
            "resize": resize,
            "crop": crop,
            "stretch": stretch,
            "interpolation": Image.Resampling(processor.resample).name.lower(),
            "crop_offset": "floor",
            "mean": processor.image_mean if processor.do_normalize else (0, 0, 0),
            "std": processor.image_std if processor.do_normalize else (1, 1, 1),
        }
    )


def _side(size: Any) -> int:
    if size.get("height") != size.get("width"):
        raise ValueError("not square")
    return int(size.get("height"))
