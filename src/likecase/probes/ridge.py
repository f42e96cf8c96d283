"""Ridge regression on any choice of folds, from sums that one pass over the rows collects."""

from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve, qr

from likecase.core.vectors import ROWS_AT_ONCE


class FoldedRidge:
    """Regresses each column of `targets`, less its mean, on centred inputs. NaN, for unknown, counts as the mean.

    `inputs` gives the rows at some positions, so that no second copy of a large archive is held.
    """

    def __init__(self, inputs: Callable[[np.ndarray], np.ndarray], targets: np.ndarray, folds: np.ndarray) -> None:
        self._inputs, self._folds, self._basis = inputs, folds, None
        if len(folds) < inputs(np.arange(1)).shape[1]:
            # The weights lie in the span of the rows, which is the smaller space here.
            self._basis, coordinates = qr(inputs(np.arange(len(folds))).T, mode="economic", overwrite_a=True)
            self._inputs = coordinates.T.__getitem__
        self._known = ~np.isnan(targets)
        self._targets = np.nan_to_num(targets).astype(np.float32)
        self._sums = {fold: self._collect(fold) for fold in np.unique(folds).tolist()}

    def fit(self, penalty: float, without: Collection[int] = ()) -> np.ndarray:
        """The solution on all folds but those named, for `scores` and `weights`."""
        first, *others = (sums for fold, sums in self._sums.items() if fold not in without)
        gram, with_targets, with_known = totals = [part.astype(float) for part in first]
        for sums in others:
            for total, part in zip(totals, sums, strict=True):
                total += part
        kept = ~np.isin(self._folds, list(without))
        means = self._targets[kept].sum(axis=0, dtype=float) / np.maximum(self._known[kept].sum(axis=0), 1)
        gram[np.diag_indices_from(gram)] += penalty
        factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
        solution: np.ndarray = cho_solve(factor, with_targets - with_known * means, check_finite=False)
        return solution.astype(np.float32)

    def scores(self, solutions: Sequence[np.ndarray], fold: int) -> np.ndarray:
        """[solutions, rows, targets]: what each solution predicts for the rows of one fold, which are read once."""
        joined = np.hstack(solutions)
        scores = np.concatenate([self._inputs(rows) @ joined for rows in self._blocks(fold)])
        return np.stack(np.hsplit(scores, len(solutions)))

    def weights(self, solution: np.ndarray) -> np.ndarray:
        """[inputs, targets]."""
        return solution if self._basis is None else self._basis @ solution

    def _collect(self, fold: int) -> list[np.ndarray]:
        sums: list[np.ndarray] = [np.zeros(1, np.float32)] * 3
        for rows in self._blocks(fold):
            block = self._inputs(rows)
            sums = [
                total + block.T @ other
                for total, other in zip(sums, (block, self._targets[rows], self._known[rows]), strict=True)
            ]
        return sums

    def _blocks(self, fold: int) -> Iterator[np.ndarray]:
        rows = np.flatnonzero(self._folds == fold)
        return (rows[start : start + ROWS_AT_ONCE] for start in range(0, len(rows), ROWS_AT_ONCE))
