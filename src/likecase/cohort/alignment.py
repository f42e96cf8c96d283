"""Finds the known images that share landmarks with another, lays each over it, and compares their middles."""

from collections.abc import Sequence

import faiss
import numpy as np
from scipy.ndimage import binary_erosion, gaussian_filter, map_coordinates

from likecase.cohort.landmarks import CODE_BITS, MIDDLE, RECORD, middle_of, places_of

KEY_BITS = 16
"""Two codes are compared only if at most one of these first bits differs. A copy has landmarks enough to spare."""
HITS, SHORTLIST = 8, 8
NEAR = 28
"""Two codes may be of one landmark if they differ in fewer bits than this. The bits to spare are the pair's weight."""
PROMISING = 120
"""Two images are aligned only if the weights of their pairs add up to this."""
FEWEST_PAIRS, PIXELS_OFF = 5, 1.2
LEAST_OVERLAP = 0.4
# Images made from one template, such as the phantoms, reach 0.5, and nearly all copies pass 0.6.
LEAST_AGREEMENT = 0.56
AT_ONCE = 4096
_GRID = np.dstack([*np.indices((MIDDLE, MIDDLE)), np.ones((MIDDLE, MIDDLE))])


class Aligner:
    """Takes signatures that end in a record of landmarks, from the byte `start` on. One without it matches nothing."""

    def __init__(self, signatures: Sequence[bytes], start: int) -> None:
        self._signatures, self._start = signatures, start
        self._index = faiss.IndexBinaryHash(CODE_BITS, KEY_BITS)
        self._index.nflip = 1
        owners = [np.zeros(0, np.int32)]
        for first in range(0, len(signatures), AT_ONCE):
            records = self._records(signatures[first : first + AT_ONCE])
            present = records["places"][..., 0] > 0
            self._index.add(records["codes"][present])
            owners.append(first + np.nonzero(present)[0].astype(np.int32))
        self._owners = np.concatenate(owners)

    def copies(self, signature: bytes) -> list[int]:
        """The rows of the known images that agree with this one once they are aligned. Equal ones need no aligning."""
        (own,) = self._records([signature])
        codes = own["codes"][own["places"][:, 0] > 0]
        rows = [row for row in self._shortlist(codes).tolist() if self._signatures[row] != signature]
        if not rows:
            return []
        others = self._records([self._signatures[row] for row in rows])
        return [
            row
            for row, other, partners, weights in zip(rows, others, *_pairs(codes, others["codes"]), strict=True)
            if weights.sum() >= PROMISING and _agreement(own, other, partners, weights) >= LEAST_AGREEMENT
        ]

    def _shortlist(self, codes: np.ndarray) -> np.ndarray:
        distances, hits = self._index.search(codes, HITS)
        near = (hits >= 0) & (distances < NEAR)
        rows, voters = np.unique(self._owners[hits[near]], return_inverse=True)
        return rows[np.argsort(-np.bincount(voters, NEAR - distances[near]), kind="stable")[:SHORTLIST]]

    def _records(self, signatures: Sequence[bytes]) -> np.ndarray:
        return np.frombuffer(b"".join(one[self._start :] or bytes(RECORD.itemsize) for one in signatures), RECORD)


def _pairs(codes: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each code's nearest in each other image, and the pair's weight, which is zero unless the choice is mutual."""
    ours, theirs = codes.view(np.uint64)[:, None], others.view(np.uint64)[:, None]
    distances = sum(np.bitwise_count(ours[..., word] ^ theirs[..., word]) for word in range(CODE_BITS // 64))
    partners = np.argmin(distances, axis=2)
    mutual = np.take_along_axis(np.argmin(distances, axis=1), partners, axis=1) == np.arange(len(codes))
    return partners, mutual * np.maximum(NEAR - np.min(distances, axis=2).astype(int), 0)


def _agreement(own: np.ndarray, other: np.ndarray, partners: np.ndarray, weights: np.ndarray) -> float:
    """How well the two middles agree under the map that the paired landmarks give."""
    affine = _fit(places_of(own)[: len(partners)], places_of(other)[partners], weights)
    if affine is None:
        return 0
    laid_over = map_coordinates(middle_of(other), np.moveaxis(_GRID @ affine, 2, 0), order=1, cval=np.nan)
    inside = ~np.isnan(laid_over)
    if inside.mean() < LEAST_OVERLAP:
        return 0
    ours, theirs = _slopes_along_edges(np.where(inside, [middle_of(own), laid_over], 0))[:, binary_erosion(inside)]
    return float(abs(ours @ theirs) / max(np.linalg.norm(ours) * np.linalg.norm(theirs), 1))


def _slopes_along_edges(images: np.ndarray) -> np.ndarray:
    """Aligning lays one patient's ribs on another's, so only the changes along such edges tell the two apart."""
    down, across = np.gradient(gaussian_filter(images, 0.5, axes=(1, 2)), axis=(1, 2))
    sine, cosine = (gaussian_filter(part.sum(axis=0), 2) for part in (2 * down * across, across**2 - down**2))
    steepest = np.arctan2(sine, cosine) / 2
    slopes: np.ndarray = down * np.cos(steepest) - across * np.sin(steepest)
    return slopes


def _fit(sources: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray | None:
    """The affine map between the pairs, by least squares. The worst pair is dropped until all the rest fit."""
    sources, weights = np.column_stack([sources, np.ones(len(sources))]), weights.copy()
    while np.count_nonzero(weights) >= FEWEST_PAIRS:
        affine: np.ndarray = np.linalg.lstsq(sources * weights[:, None], targets * weights[:, None])[0]
        errors = np.linalg.norm(sources @ affine - targets, axis=1) * (weights > 0)
        if errors.max() < PIXELS_OFF:
            return affine
        weights[errors.argmax()] = 0
    return None
