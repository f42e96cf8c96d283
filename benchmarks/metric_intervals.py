"""Measures the intervals of METEOR, CIDEr and unbounded metrics, as intervals.py does those of the others.

CIDEr is computed afresh on each test set, with that set's own weights. Since it changes with the number of cases, its
truth is its mean over test sets of that size.

    python -m benchmarks.metric_intervals PATH/TO/indiana_reports.csv
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import diags_array
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.intervals import SIZES, SYSTEMS, Population, draft_population, simulate, worst_cases
from likecase.config.metrics import Metric
from likecase.findings.labeler import present
from likecase.scoring.differences import Statistics
from likecase.scoring.metrics.meteor import align_pairs, meteor
from likecase.scoring.metrics.overlap import MOST_CIDER, cider, mean_cider
from likecase.scoring.metrics.summaries import mean_of
from likecase.scoring.metrics.tokens import tokenise

REPORTS = 1000
UNBOUNDED = Metric(function="ideas.py:score")


class SparseCider:
    """pycocoevalcap's CIDEr on matrices, fast enough for thousands of test sets. It takes texts by their numbers."""

    def __init__(self, texts: Sequence[str]) -> None:
        counter = CountVectorizer(token_pattern=r"\S+", ngram_range=(1, 4), lowercase=False, dtype=float)
        self.counts = counter.fit_transform(texts)
        self.order = np.eye(4)[[ngram.count(" ") for ngram in counter.get_feature_names_out()]]
        self.lengths = np.array([len(text.split()) for text in texts])

    def __call__(self, texts: np.ndarray, references: np.ndarray) -> np.ndarray:
        """[systems, cases] from texts [systems, cases] and references [cases]."""
        frequency = np.bincount(self.counts[references].indices, minlength=len(self.order))
        weights = diags_array(np.log(len(references) / np.maximum(1, frequency)) ** 2) @ self.order
        ours, theirs = texts.ravel(), np.tile(references, len(texts))
        drafted, true = self.counts[ours], self.counts[theirs]
        norms = np.sqrt((drafted.power(2) @ weights) * (true.power(2) @ weights))
        similar = (drafted.minimum(true).multiply(true) @ weights) / np.where(norms, norms, 1)
        penalty = np.exp(-((self.lengths[ours] - self.lengths[theirs]) ** 2) / 72)
        return (MOST_CIDER * similar.mean(axis=1) * penalty).reshape(texts.shape)


class MetricPopulation(Population):
    """Patients with one image each."""

    def __init__(self, reports: list[str], seed: int) -> None:
        self.random = np.random.default_rng(seed)
        drafts = draft_population(self.random.choice(reports, REPORTS, replace=False).tolist(), 1, True, self.random)
        written = np.array([*([d.text for d in own] for own in drafts), [d.reference for d in drafts[0]]], dtype=object)
        distinct, numbers = np.unique(written, return_inverse=True)
        tokens = np.array([tokenise(text, "punctuation") for text in distinct], dtype=object)
        self.drafted, self.true, self.cases = numbers[:-1], numbers[-1], drafts[0]
        pairs = [list(zip(tokens[own], tokens[self.true], strict=True)) for own in self.drafted]
        aligned = align_pairs(pair for own in pairs for pair in own)
        self.aligned = np.array([[aligned[pair] for pair in own] for own in pairs])
        self.cider = SparseCider(tokens)
        expected = cider(*(tokens[side[:100]].tolist() for side in (self.drafted[0], self.true)))
        np.testing.assert_allclose(self.cider(self.drafted[:1, :100], self.true[:100])[0], expected, atol=1e-9)
        lengths, findings = self.cider.lengths, np.asarray(present(list(distinct)))[:, :13]
        # A user's metrics, with no range: a skewed one, a count that is mostly 0, and one with a heavy tail.
        self.unbounded = {
            "length-ratio": lengths[self.drafted] / lengths[self.true],
            "missed-findings": (findings[self.true] & ~findings[self.drafted]).sum(axis=-1),
            "log-normal": self.random.lognormal(size=len(distinct))[(self.drafted + self.true) % len(distinct)],
        }

    def test_set(self, patients: np.ndarray) -> tuple[Statistics, np.ndarray]:
        ciders = self.cider(self.drafted[:, patients], self.true[patients])
        return {
            (name, ""): [
                meteor(self.aligned[row, patients]),
                mean_cider(ciders[row]),
                *(mean_of(key, UNBOUNDED, own[row, patients]) for key, own in self.unbounded.items()),
            ]
            for row, name in enumerate(SYSTEMS)
        }, np.arange(len(patients))

    def set_truth(self, size: int, sets: int) -> None:
        whole = self.test_set(np.arange(len(self.cases)))[0]
        self.truth = {(name, m): v for (name, _), own in whole.items() for s in own for m, v in s.values().items()}
        drawn = self.random.integers(len(self.cases), size=(sets, size))
        means = np.mean([self.cider(self.drafted[:, cases], self.true[cases]) for cases in drawn], axis=(0, 2))
        self.truth |= {(name, "cider"): mean for name, mean in zip(SYSTEMS, means, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reports", type=Path, help="IU's indiana_reports.csv")
    parser.add_argument("--sets", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    population, tables = MetricPopulation(pd.read_csv(options.reports)["findings"].dropna().tolist(), options.seed), []
    for size in SIZES:
        population.set_truth(size, options.sets)
        tables.append(simulate(population, [size], options.sets, resamples=1000))
    table = pd.concat(tables)
    print(worst_cases(table).to_string())
    equal = table[table["system"] == "variant - fair"]
    print(f"Equal systems told apart: at most {equal['told_apart'].max():.1%}")


if __name__ == "__main__":
    main()
