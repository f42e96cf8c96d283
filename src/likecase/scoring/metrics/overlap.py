"""BLEU-1 to 4, ROUGE-L and CIDEr as pycocoevalcap gives them. The `score_` functions tokenise for the others.

CIDEr is its own code. The matches of the other two are counted here, several times faster.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pycocoevalcap.cider.cider import Cider

from likecase.config.scoring import Tokenisation
from likecase.core.errors import UserError
from likecase.scoring.metrics.summaries import Scored
from likecase.scoring.metrics.tokens import tokenised
from likecase.scoring.statistics.statistic import Statistic, mean_score
from likecase.scoring.statistics.thresholds import FEWEST_FOR_BLEU, TIE
from likecase.text.subsequences import common_length

# pycocoevalcap's guards against dividing by zero.
TINY, SMALL = 1e-15, 1e-9
# ROUGE-L counts recall this many times as much as precision.
BETA = 1.2
# The time and memory of ROUGE-L grow with the product of a pair's lengths. This allows two of the longest reports
# that a cohort accepts, even if each of their characters is a token.
MOST_TOKEN_PAIRS = 10**9
# Set by simulation: with less, intervals on IU X-ray miss too often, and with more they grow too wide.
REPEATED_PER_BIGRAM = 4
# Likewise: the CIDEr of a rare good draft, in multiples of the mean, and the least that it is taken to be.
RARE_CIDER, LEAST_RARE_CIDER = 50, 2
MOST_CIDER = 10


def score_bleu(texts: list[str], references: list[str], tokenisation: Tokenisation) -> np.ndarray:
    return ngram_counts(list(zip(tokenised(texts, tokenisation), tokenised(references, tokenisation), strict=True)))


def score_rouge(texts: list[str], references: list[str], tokenisation: Tokenisation) -> list[float]:
    return rouge_l(tokenised(texts, tokenisation), tokenised(references, tokenisation))


def score_cider(texts: list[str], references: list[str], tokenisation: Tokenisation) -> np.ndarray:
    return np.array(cider(tokenised(texts, tokenisation), tokenised(references, tokenisation)))[:, None]


def summarise_bleu(scored: Scored) -> list[Statistic]:
    return [bleu(scored.numbers)]


def summarise_cider(scored: Scored) -> list[Statistic]:
    return [mean_cider(scored.numbers[:, 0].clip(0, MOST_CIDER))]


def ngram_counts(pairs: Sequence[tuple[str, str]]) -> np.ndarray:
    """Returns what each pair of a text and its reference adds to BLEU's totals."""
    return np.array([_ngram_counts(*pair) for pair in pairs], dtype=float)


def bleu(counts: np.ndarray) -> Statistic:
    """Corpus BLEU-1 to 4, from each case's `ngram_counts`."""
    return Statistic(counts, _corpus_bleu, _bleu_extremes, _too_few_for_bleu, least_width=TIE)


def rouge_l(texts: list[str], references: list[str]) -> list[float]:
    return [_rouge_l(*pair) for pair in zip(texts, references, strict=True)]


def cider(texts: list[str], references: list[str]) -> list[float]:
    """CIDEr-D, which papers call CIDEr. Its n-grams are weighted by how rare they are in these very references."""
    truth, drafted = ({case: [text] for case, text in enumerate(side)} for side in (references, texts))
    return list(Cider().compute_score(truth, drafted)[1])


def mean_cider(per_case: np.ndarray) -> Statistic:
    """The mean CIDEr, with an interval that allows for a rare draft which repeats its reference.

    A few of those hold much of a system's CIDEr, and a test set may have none. It then cannot tell such a system from
    one that never writes them, so a low score has a wide interval.
    """

    def extremes(counts: np.ndarray) -> np.ndarray:
        centre = counts[:, 0].mean()
        return np.array([[0, 1], [np.clip(RARE_CIDER * centre, LEAST_RARE_CIDER, MOST_CIDER), 1]])

    return replace(mean_score("cider", per_case, (0, MOST_CIDER)), extremes=extremes)


def _rouge_l(text: str, reference: str) -> float:
    tokens, true = text.split(" "), reference.split(" ")
    if len(tokens) * len(true) > MOST_TOKEN_PAIRS:
        raise UserError(
            f"A text of {len(tokens):,} tokens and its reference of {len(true):,} are too long for ROUGE-L, whose "
            f"limit is {MOST_TOKEN_PAIRS:,} for their product. Check that each row holds one report."
        )
    # The reference's bits take memory with the square of its length, so the shorter text stands in that place.
    common = common_length(*sorted((tokens, true), key=len, reverse=True))
    precision, recall = common / len(tokens), common / len(true)
    return (1 + BETA**2) * precision * recall / (recall + BETA**2 * precision) if common else 0.0


def _ngram_counts(text: str, reference: str) -> list[int]:
    """The clipped matches of 1- to 4-grams, the text's number of each, and the two lengths."""
    tokens, true = text.split(), reference.split()
    shifted, matches = [[side[shift:] for shift in range(4)] for side in (tokens, true)], []
    for n in range(1, 5):
        ours, theirs = (Counter(zip(*side[:n], strict=False)) for side in shifted)
        matches.append(sum([min(ours[ngram], theirs[ngram]) for ngram in ours.keys() & theirs.keys()]))
    return [*matches, *map(len, shifted[0]), len(tokens), len(true)]


def _corpus_bleu(totals: np.ndarray) -> dict[str, np.ndarray]:
    """The last step of pycocoevalcap's BleuScorer, for many totals at once."""
    precisions = np.cumprod((totals[..., :4] + TINY) / (totals[..., 4:8] + SMALL), axis=-1)
    brevity = np.minimum(1, np.exp(1 - (totals[..., 9] + SMALL) / (totals[..., 8] + TINY)))
    return {f"bleu-{n}": precisions[..., n - 1] ** (1 / n) * brevity for n in range(1, 5)}


def _bleu_extremes(counts: np.ndarray) -> np.ndarray:
    """A bad case of four wrong words, and a good one that repeats part of its reference word for word.

    A few such drafts hold many of a test set's matching 4-grams, and a set that lacks them has both a low score and a
    narrow spread. They are likelier where many bigrams match. Four right words are added for sets without any match.
    Where nearly all 4-grams match, a set may lack wrong drafts instead, so the bad case grows to a whole one.
    """
    usual, ngrams = counts.mean(axis=0), [4, 3, 2, 1]
    repeated = min(1, REPEATED_PER_BIGRAM * usual[1] / (usual[5] + SMALL))
    good = np.array([*ngrams, *ngrams, 4, 4]) + np.array([*repeated * usual[4:8], *usual[4:]])
    wrong = (usual[3] / (usual[7] + SMALL)) ** 2 * usual[4:]
    return np.array([[0, 0, 0, 0, *(np.array([*ngrams, 4, 4]) + wrong)], good])


def _too_few_for_bleu(sums: np.ndarray) -> list[str]:
    return [f"bleu-{n}" for n in range(1, 5)] if len(sums) < FEWEST_FOR_BLEU else []
