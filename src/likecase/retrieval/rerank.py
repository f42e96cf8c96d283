"""Ranks a search's best cases anew with a retriever's function."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from likecase.config.retrieval import Exclude
from likecase.core.errors import UserError
from likecase.core.progress import Progress
from likecase.plugins.returned import one_for_each
from likecase.plugins.tracking import leave_out
from likecase.records import Neighbour
from likecase.retrieval.ranking import FindingsSearcher
from likecase.retrieval.search import Searcher


class Reranker:
    """Ranks by a function that sees only candidates which passed the leak rule, and never a query's report."""

    def __init__(
        self, index: FindingsSearcher | Searcher, embeddings: np.ndarray, function: Callable[..., Any], pool: int
    ) -> None:
        """`embeddings` follow the rows of the index's archive."""
        self._index, self._embeddings, self._function, self._pool = index, embeddings, function, pool
        self._archive = index.archive[["case_id", "patient_id", "image", "text"]]
        self._row_of = {case_id: row for row, case_id in enumerate(self._archive["case_id"])}

    def search(
        self,
        queries: pd.DataFrame,
        embeddings: np.ndarray,
        fields: Sequence[Mapping[str, str]],
        k: int,
        exclude: Exclude,
    ) -> list[list[Neighbour]]:
        """Each query's k best. Equal scores keep the search's order, and a neighbour keeps the search's score."""
        progress, best = Progress("ranking", len(queries)), []
        others = queries.get("other_images", [[]] * len(queries))
        cases = zip(queries["case_id"], queries["image"], others, embeddings, fields, strict=True)
        pools = self._index.pools(queries, embeddings, k, exclude, up_to=self._pool)
        for (case_id, image, other, embedding, own), pool in zip(cases, pools, strict=True):
            rows = [self._row_of[neighbour.case_id] for neighbour in pool]
            candidates = self._archive.iloc[rows].reset_index(drop=True)
            candidates = candidates.assign(score=[n.score for n in pool], embedding=list(self._embeddings[rows]))
            query = {**own, "case_id": case_id, "image": image, "images": [image, *other], "embedding": embedding}
            leave_out([image, *other, *candidates["image"]])
            scores = _as_scores(self._function(query, candidates), len(pool))
            best.append([pool[place] for place in np.argsort(-scores, kind="stable")[:k]])
            progress.advance()
        return best


def _as_scores(returned: Any, count: int) -> np.ndarray:
    scores = one_for_each(returned, count, "The retriever", "candidates").astype(float)
    if np.isnan(scores).any():
        raise UserError("The retriever gave a candidate NaN. To put a candidate last, give it -inf.")
    return scores
