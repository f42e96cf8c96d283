"""Exact search under the leak rule, against FAISS with one query at a time."""

import tempfile
from pathlib import Path

import faiss
import numpy as np

from likecase.config.retrieval import Retrieval
from likecase.retrieval.index import INDEX, build_index
from likecase.retrieval.search import Searcher

from .made_up import IMAGES_PER_PATIENT, make_cases, make_embeddings
from .timing import Report, in_turns, rounded, versus

PRODUCT_ROWS = 8192


def run(archive: int = 156_344, width: int = 512, queries: int = 2048, sample: int = 128, rounds: int = 2) -> Report:
    """The queries are archive cases, as for training prompts, so their own patients come first and must be skipped."""
    rng, k = np.random.default_rng(0), Retrieval().k
    cases, findings = make_cases(archive, rng)
    embeddings = make_embeddings(findings, width, rng)
    with tempfile.TemporaryDirectory() as folder:
        build_index(cases, embeddings, Path(folder))
        searcher, index = Searcher(Path(folder), use_gpu=False), faiss.read_index(str(Path(folder, INDEX)))
    rows = rng.choice(archive, queries, replace=False)
    asked, vectors = cases.iloc[rows], embeddings[rows]
    case_ids, patients = cases["case_id"].tolist(), cases["patient_id"].tolist()

    def alone(row: int) -> list[str]:
        found = index.search(embeddings[row : row + 1], k + IMAGES_PER_PATIENT)[1][0]
        return [case_ids[other] for other in found if patients[other] != patients[row]][:k]

    block = embeddings[:PRODUCT_ROWS]
    products = np.ones((queries, len(block)), np.float32)
    ways = {
        "ours": lambda: searcher.search(asked, vectors, k, "patient"),
        "baseline": lambda: [alone(row) for row in rows[:sample]],
        "product": lambda: np.matmul(vectors, block.T, out=products),
    }
    ours, baseline, product = in_turns(ways, rounds).values()
    same = [[neighbour.case_id for neighbour in found] for found in ours.result[:sample]] == baseline.result
    product = product.scaled(archive / len(block))
    details = {
        "queries": queries,
        "share_of_matrix_product": {"wall": rounded(product.wall / ours.wall), "cpu": rounded(product.cpu / ours.cpu)},
        "all_pairs_seconds": ours.scaled(archive / queries).seconds(),
    }
    return versus(ours, baseline.scaled(queries / sample), same, **details)
