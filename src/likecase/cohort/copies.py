"""Finds copies of an image by what it shows, through JPEG, resizing, windowing, inversion and DICOM export.

Two patients share their anatomy's outline but not its fine texture. So a signature is the image's detail at a scale of
about 1/30 of its side, flattened so that strong edges count no more than faint ones.

Two images are copies if their signatures agree far better than either does with the rest of the archive. No encoder is
involved.

A border, a trim, a tilt or a mirroring moves that texture. So the signature ends in a record of landmarks, by which
two images are aligned and compared again. A signature that was stored without one is compared only as it lies.
"""

from collections.abc import Iterator, Sequence

import faiss
import numpy as np
from PIL import Image

from likecase.cohort.alignment import Aligner
from likecase.cohort.landmarks import RECORD, SIDE, describe, detail

STRIDE = 3
LENGTH = (SIDE // STRIDE) ** 2
TEXTURE_BYTES = LENGTH // 2
LEVELS = 7
# A copy's cosine leads that of an image's rivals by LEAD, within the bounds LEAST and SURE. One threshold would not
# do: different patients' films stay under 0.5, but images made from one template, such as the phantoms, pass 0.8.
LEAD, LEAST, SURE = 0.35, 0.65, 0.92
MIDDLE_SLACK = 0.1
RIVAL = 4
"""The place, from 0, of the match whose cosine stands for an image's rivals: those that only look alike."""
SHORTLIST, BITS = 16, 512
AT_ONCE = 512
BLANK = bytes([LEVELS << 4 | LEVELS]) * TEXTURE_BYTES + bytes(RECORD.itemsize)
# Different images in one viewer's frame agree around their edges, so copies must agree in the middle too.
_MIDDLE = np.pad(np.ones((SIDE // STRIDE // 2,) * 2, bool), SIDE // STRIDE // 4).ravel()
MIDDLE = np.concatenate([_MIDDLE[::2], _MIDDLE[1::2]])


def signature(image: Image.Image) -> bytes:
    """The image's fine detail, packed as two values to a byte, each from -LEVELS to LEVELS, and then its landmarks."""
    grey = image.convert("L")
    pixels = np.asarray(_without_canvas(grey).convert("F").resize((SIDE, SIDE), Image.Resampling.BILINEAR))
    levels = (np.round(LEVELS * np.tanh(detail(pixels)[1::STRIDE, 1::STRIDE].ravel())) + LEVELS).astype(np.uint8)
    return BLANK if (levels == LEVELS).all() else bytes(levels[::2] << 4 | levels[1::2]) + describe(grey)


def _without_canvas(grey: Image.Image) -> Image.Image:
    """Crops an image that is mostly an even ground, which would leave its signature too little to tell it by."""
    ground = int(np.asarray(grey.crop((0, 0, 1, 1)))[0, 0])
    box = grey.point(lambda value: 255 * (abs(value - ground) > 8)).getbbox()
    is_canvas = box and (box[2] - box[0]) * (box[3] - box[1]) < grey.width * grey.height / 3
    return grey.crop(box) if is_canvas else grey


class CopyFinder:
    """Shortlists known images by the signs of random projections, and then compares those exactly."""

    def __init__(self, signatures: Sequence[bytes]) -> None:
        self._known, self._aligner = _packed(signatures), Aligner(signatures, TEXTURE_BYTES)
        self._directions = np.random.default_rng(0).standard_normal((LENGTH, BITS), dtype=np.float32)
        self._index = faiss.IndexBinaryFlat(BITS)
        for start in range(0, len(signatures), AT_ONCE):
            self._index.add(self._bits(_vectors(self._known[start : start + AT_ONCE])))

    def copies(self, signatures: Sequence[bytes]) -> list[np.ndarray]:
        """For each signature, the rows of the known images that it is a copy of, the unmoved ones first."""
        pairs = zip(self._unmoved_copies(signatures), map(self._aligner.copies, signatures), strict=True)
        return [np.array(list(dict.fromkeys([*unmoved, *moved])), int) for unmoved, moved in pairs]

    def _unmoved_copies(self, signatures: Sequence[bytes]) -> Iterator[np.ndarray]:
        width = min(SHORTLIST, len(self._known))
        for start in range(0, len(signatures), AT_ONCE):
            vectors = _vectors(_packed(signatures[start : start + AT_ONCE]))
            bits = self._bits(vectors)
            rows = np.hstack([self._index.search(side, width)[1] for side in (bits, ~bits)])
            for vector, listed in zip(vectors, map(np.unique, rows), strict=True):
                scores = _agreement(_vectors(self._known[listed]), vector)
                order = np.argsort(-scores, kind="stable")
                rival = scores[order[RIVAL]] if len(order) > RIVAL else 1
                yield listed[order[scores[order] >= np.clip(rival + LEAD, LEAST, SURE)]]

    def _bits(self, vectors: np.ndarray) -> np.ndarray:
        return np.packbits(vectors @ self._directions > 0, axis=1)


def lie_alike(one: bytes, other: bytes) -> bool:
    """Whether two signatures are of copies that have not moved."""
    vectors = _vectors(_packed([one, other]))
    return bool(_agreement(vectors[:1], vectors[1])[0] >= LEAST)


def _agreement(others: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """The cosine whatever its sign, or that of the middles where it is lower. A nearly empty middle tells nothing."""
    middles, own = others[:, MIDDLE], vector[MIDDLE]
    lengths = np.linalg.norm(middles, axis=1) * np.linalg.norm(own)
    in_middle = np.where(lengths > 0.05, np.abs(middles @ own) / np.maximum(lengths, 0.05), 1)
    scores: np.ndarray = np.minimum(np.abs(others @ vector), in_middle + MIDDLE_SLACK)
    return scores


def _packed(signatures: Sequence[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(one[:TEXTURE_BYTES] for one in signatures), np.uint8).reshape(-1, TEXTURE_BYTES)


def _vectors(packed: np.ndarray) -> np.ndarray:
    """Rows of unit length. A blank image has a row of zeros, and so is a copy of nothing."""
    levels = np.hstack([packed >> 4, packed & 15]).astype(np.float32) - LEVELS
    return levels / np.maximum(np.linalg.norm(levels, axis=1, keepdims=True), 1)
