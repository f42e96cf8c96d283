"""The one picture that a TIFF file is about, from among its pyramid levels, previews and labels."""

import logging
import math
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import ExifTags, Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TIFF, TiffFile, TiffPage, TiffPageSeries

from likecase.readers.images.depth import to_bytes
from likecase.readers.images.limits import MAX_PIXELS, ImageError, several, too_large

# A pyramid's overview is its largest level of at most this many pixels.
OVERVIEW_PIXELS = 10_000_000
# A picture with at most this share of the main one's pixels is taken for a preview or a label, even with no name.
PREVIEW_SHARE = 0.1
# How scanners name what they store beside the tissue, as a series or in a line of the description.
ASIDE = re.compile(r"^(label|macro|map|overview|thumbnail|probability)([ _]image| \d+x\d+)?\s*$", re.I | re.M)
GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
JPEG = (COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.JPEG_LOSSY, COMPRESSION.ALT_JPEG)
CUT_SHORT = "it is cut short; copy it again"

# Its remarks quote the file's name, which may identify a patient.
logging.getLogger("tifffile").disabled = True


def open_picture(path: Path, by_pillow: Image.Image | None) -> Image.Image:
    """The main picture, or the overview of its pyramid. `by_pillow` is the open file, if Pillow can decode it."""
    with TiffFile(path) as file:
        levels = _levels(file, path)
        page = next((level for level in levels if _area(level) <= OVERVIEW_PIXELS), levels[-1])
        if _area(page) > MAX_PIXELS:
            raise too_large(path)
        # A picture keeps the same pixels with a preview beside it as without.
        if by_pillow and page is levels[0] and not page.is_subifd:
            by_pillow.seek(page.index)
            return by_pillow
        return _decode(page, path)


def _levels(file: TiffFile, path: Path) -> list[TiffPage]:
    """The main picture at each resolution, largest first. A file that has no one main picture is refused."""
    # The last page must end the chain. Otherwise the picture may be lost, and what is left be a preview.
    file.filehandle.seek(file.pages.next_page_offset or 0)
    if not file.pages or any(file.filehandle.read(file.tiff.offsetsize)):
        raise ImageError(path, CUT_SHORT)
    # OME-TIFF also lists the series of the other files in its set.
    own = [series for series in file.series if file in [page.parent for page in series if page is not None]]
    pictures = sorted((series for series in own if not _is_aside(series)), key=lambda series: -_area(series.keyframe))
    if not pictures:
        raise ImageError(path, "it holds only a slide's label or preview; use the file that holds the tissue")
    main, *others = pictures
    if (planes := _planes(main)) > 1:
        raise several(path, planes, "channels, slices or pages")
    levels = list(main.levels)
    for other in others:
        if _is_reduction(other, main.keyframe) and any(level.keyframe.is_tiled for level in other.levels):
            levels += other.levels
        elif not _is_preview(other, main.keyframe):
            raise several(path, len(pictures), "pictures")
    return sorted((level.keyframe for level in levels if not _is_aside(level)), key=_area, reverse=True)


def _is_aside(series: TiffPageSeries) -> bool:
    page = series.keyframe
    if series.kind == "scn":
        # Leica gives the photograph of the whole glass no name of its own, but it alone spans the collection.
        glass = ElementTree.fromstring(page.parent.pages.first.description).find("{*}collection")
        spanning = [] if glass is None else glass.findall(f"{{*}}image/{{*}}view[@sizeX='{glass.get('sizeX')}']/..")
        return series.name in [image.get("name") for image in spanning]
    return page.is_mask or bool(ASIDE.search(f"{series.name}\n{page.description}"))


def _is_reduction(series: TiffPageSeries, base: TiffPage) -> bool:
    """Finds the levels that tifffile leaves out of a pyramid, whose steps are uneven or out of order."""
    if series.is_pyramidal and series.kind in ("ome", "scn"):  # these formats say which levels belong together
        return False
    page = series.keyframe
    step = round(base.imagewidth / page.imagewidth)
    error = max(abs(base.imagewidth - step * page.imagewidth), abs(base.imagelength - step * page.imagelength))
    return step > 1 and error <= step and page.samplesperpixel == base.samplesperpixel and _planes(series) == 1


def _is_preview(series: TiffPageSeries, base: TiffPage) -> bool:
    if series.is_pyramidal and series.keyframe.is_tiled:  # another region of the slide, however small
        return False
    return series.keyframe.is_reduced or _area(series.keyframe) <= PREVIEW_SHARE * _area(base)


def _area(page: TiffPage) -> int:
    return page.imagewidth * page.imagelength


def _planes(series: TiffPageSeries) -> int:
    """Counts the slices, times and channels. The colours of one picture, with its transparency, are one plane."""
    page = series.keyframe
    channels = page.samplesperpixel - _has_alpha(page) if page.photometric in GREY else 1
    return series.size // page.size * page.imagedepth * channels


def _has_alpha(page: TiffPage) -> bool:
    return page.extrasamples[:1] in [(EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,)]


def _decode(page: TiffPage, path: Path) -> Image.Image:
    _check(page, path)
    colours = 1 if page.photometric in GREY else 3
    if colours == 3 and page.dtype == np.uint8:
        page.nodata = 255  # scanners leave out the tiles of empty glass
    # Callers read several files at once, so one thread is enough. The axes are plane, depth, row, column and sample.
    stored = page.asarray(squeeze=False, maxworkers=1)
    samples = stored[0, 0] if len(stored) == 1 else np.moveaxis(stored[:, 0, :, :, 0], 0, -1)
    pixels = samples[..., :colours]
    if page.bitspersample != 8 or page.dtype != np.uint8:
        pixels = to_bytes(pixels)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        pixels = 255 - pixels
    if _is_left_as_ycbcr(page):
        image = Image.frombytes("YCbCr", (page.imagewidth, page.imagelength), pixels.tobytes()).convert("RGB")
    else:
        image = Image.fromarray(pixels[..., 0] if colours == 1 else pixels)
    if _has_alpha(page):
        opaque = 1 if samples.dtype.kind == "f" else 2**page.bitspersample - 1
        image.putalpha(Image.fromarray(to_bytes(samples[..., colours], (0, opaque))))
    image.getexif()[ExifTags.Base.Orientation] = int(page.tags.valueof("Orientation", 1))
    return image


def _check(page: TiffPage, path: Path) -> None:
    remedy = "save it as RGB, with JPEG or LZW compression"
    if page.compression not in TIFF.DECOMPRESSORS:
        raise ImageError(path, f"its TIFF compression ({int(page.compression)}) cannot be decoded; {remedy}")
    if page.photometric not in (*GREY, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):
        raise ImageError(path, f"its TIFF colour model ({int(page.photometric)}) cannot be decoded; {remedy}")
    if max(page.size, math.prod(page.chunks)) > 4 * MAX_PIXELS:
        raise too_large(path)
    # libjpeg would fill the rest of a cut tile with grey.
    if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > page.parent.filehandle.size:
        raise ImageError(path, CUT_SHORT)


def _is_left_as_ycbcr(page: TiffPage) -> bool:
    """The decoders give RGB for JPEG, and for JPEG 2000 whose chroma is subsampled. Other YCbCr comes as stored."""
    if page.compression == COMPRESSION.APERIO_JP2000_YCBC and page.parent.is_svs:
        # Aperio calls these tiles RGB. Byte 46 of a codestream is the step of its first chroma component.
        page.parent.filehandle.seek(max(page.dataoffsets) + 46)
        return page.parent.filehandle.read(1) == b"\x01"
    return page.photometric == PHOTOMETRIC.YCBCR and page.compression not in JPEG
