"""Neighbours that should have both the image's findings and its report's stock phrases.

A film shows its scanner and ward, and those go with a radiologist's templates. That says nothing of the patient, so it
only chooses whose wording `consensus` borrows, and never what it states.
"""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from likecase.config.retrieval import Exclude
from likecase.embeddings.probes import LinearProbes, fit_linear_probes
from likecase.records import Neighbour
from likecase.retrieval.index import build_index
from likecase.retrieval.probes import FILE, Probes
from likecase.retrieval.search import Searcher
from likecase.text.sentences import split_sentences

FOLDER = "style"
STOCK_SENTENCES, FEWEST_GROUPS = 64, 10
# Each stock sentence is rare, so together they would count for less than the findings.
STYLE_WEIGHT = 4


def fit_style(train: pd.DataFrame, embeddings: np.ndarray, out: Path) -> None:
    """Adds probes of the commonest sentences, and an index, to a folder that holds the probes of findings.

    An archive without stock sentences gets neither.
    """
    reports = [{sentence.lower().rstrip(". ") for sentence in split_sentences(text)} for text in train["text"]]
    uses = {(group, one) for group, report in zip(train["group_id"], reports, strict=True) for one in report}
    groups = Counter(sentence for _, sentence in uses)
    common = (sentence for sentence, count in groups.items() if count >= FEWEST_GROUPS)
    if not (stock := sorted(common, key=lambda sentence: (-groups[sentence], sentence))[:STOCK_SENTENCES]):
        return
    used = pd.DataFrame([[sentence in report for sentence in stock] for report in reports]).add_prefix("sentence ")
    style = fit_linear_probes(train, embeddings, used)
    (out / FOLDER).mkdir()
    style.save(out / FOLDER / FILE)
    build_index(train, _signatures(Probes(out), style, train, embeddings), out / FOLDER)


class StyleSearcher:
    """What `fit_style` wrote, loaded."""

    def __init__(self, folder: Path, findings: Probes) -> None:
        self._findings, self._searcher = findings, Searcher(folder / FOLDER, use_gpu=False)
        self.archive = self._searcher.archive
        self._style = LinearProbes.load(folder / FOLDER / FILE, self.archive)

    def search(self, queries: pd.DataFrame, embeddings: np.ndarray, k: int, exclude: Exclude) -> list[list[Neighbour]]:
        return self._searcher.search(queries, _signatures(self._findings, self._style, queries, embeddings), k, exclude)


def with_style(folder: Path, findings: Probes) -> StyleSearcher | Probes:
    """The search by findings and style where the folder has one, and otherwise that by findings."""
    return StyleSearcher(folder, findings) if (folder / FOLDER).exists() else findings


def _signatures(findings: Probes, style: LinearProbes, cases: pd.DataFrame, embeddings: np.ndarray) -> np.ndarray:
    """As in the search by findings, the cosine of two of these is a Bhattacharyya coefficient."""
    chances = [findings.predict(cases, embeddings), STYLE_WEIGHT * style.predict(cases, embeddings)]
    roots: np.ndarray = np.sqrt(np.hstack(chances))
    return roots
