"""Intervals of BLEU and ROUGE-L from weighted sums, against scoring every resample afresh with pycocoevalcap."""

import numpy as np
import pandas as pd
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.rouge.rouge import Rouge

from likecase.config.scoring import Scoring
from likecase.scoring.metrics.overlap import bleu, ngram_counts, rouge_l
from likecase.scoring.metrics.tokens import tokenise
from likecase.scoring.score import estimate
from likecase.scoring.statistics.bootstrap import draw_weights
from likecase.scoring.statistics.intervals import Estimate
from likecase.scoring.statistics.statistic import mean_score

from .made_up import make_cases
from .timing import Report, in_turns, rounded, versus

TOLERANCE = 1e-9


def run(count: int = 330, resamples: int = 1000, sample: int = 20, rounds: int = 2) -> Report:
    """Our time includes scoring each case once. The baseline is timed on the first `sample` of the same resamples."""
    settings = Scoring(resamples=resamples)
    cases, _ = make_cases(2 * count, np.random.default_rng(0))
    texts = [tokenise(text, settings.tokenisation) for text in cases["text"]]
    pairs = list(zip(texts[:count], texts[count:], strict=True))
    groups, names = pd.factorize(cases["group_id"][:count])
    weights = np.concatenate(list(draw_weights(len(names), resamples, settings.seed)))[:sample].astype(int)

    def from_sums() -> dict[str, Estimate]:
        rouge = mean_score("rouge-l", rouge_l([text for text, _ in pairs], [reference for _, reference in pairs]))
        return estimate({("", ""): [bleu(ngram_counts(pairs)), rouge]}, groups, settings)["", ""]

    def afresh() -> pd.DataFrame:
        drawn = (np.repeat(np.arange(count), times[groups]) for times in weights)
        return pd.DataFrame([score([pairs[row] for row in rows]) for rows in drawn])

    ours, baseline = in_turns({"ours": from_sums, "baseline": afresh}, rounds).values()
    gaps = []
    for metric, theirs in baseline.result.items():
        gaps += list(ours.result[metric].resampled[:sample] - theirs.to_numpy())
    gap = float(np.abs(gaps).max())
    details = {"largest_difference": rounded(gap), "cases": count, "resamples": resamples}
    return versus(ours, baseline.scaled(resamples / sample), gap <= TOLERANCE, **details)


def score(pairs: list[tuple[str, str]]) -> dict[str, float]:
    texts, references = ({number: [text] for number, text in enumerate(side)} for side in zip(*pairs, strict=True))
    values = Bleu(4).compute_score(references, texts, verbose=0)[0]
    scores = {f"bleu-{n}": value for n, value in enumerate(values, 1)}
    return scores | {"rouge-l": Rouge().compute_score(references, texts)[0]}
