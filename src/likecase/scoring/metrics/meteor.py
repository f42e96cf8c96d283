"""METEOR 1.5 for English, from the Java program that pycocoevalcap ships.

Its corpus score comes from matches summed over cases, as BLEU's does, so it is not the mean of the cases' scores. Java
aligns each pair once, and the last step is done here, for many resamples at once.
"""

import subprocess
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from pycocoevalcap.meteor import meteor as package

from likecase.config.scoring import Tokenisation
from likecase.core.errors import UserError
from likecase.scoring.metrics.needs import find_java
from likecase.scoring.metrics.summaries import Scored
from likecase.scoring.metrics.tokens import tokenised
from likecase.scoring.statistics.statistic import Statistic, divide

# The program's parameters for English, and the weights of an exact, a stem, a synonym and a paraphrase match.
ALPHA, BETA, GAMMA, DELTA = 0.85, 0.2, 0.6, 0.75
MATCH_WEIGHTS = np.array([1, 0.6, 0.8, 0.6])
COUNTS = 23


def score(texts: list[str], references: list[str], tokenisation: Tokenisation) -> np.ndarray:
    pairs = list(zip(tokenised(texts, tokenisation), tokenised(references, tokenisation), strict=True))
    aligned = align_pairs(pairs)
    return np.array([aligned[pair] for pair in pairs])


def summarise(scored: Scored) -> list[Statistic]:
    return [meteor(scored.numbers)]


def align_pairs(pairs: Iterable[tuple[str, str]]) -> dict[tuple[str, str], np.ndarray]:
    """What each distinct pair of a text and its reference adds to the totals."""
    distinct = sorted(set(pairs))
    lines = "".join(f"SCORE ||| {_field(reference)} ||| {_field(text)}\n" for text, reference in distinct)
    options = ["-Xmx2G", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8", "-Duser.language=en", "-jar", package.METEOR_JAR]
    done = subprocess.run(
        [find_java(["meteor"]), *options, "-", "-", "-stdio", "-l", "en", "-norm"],
        cwd=Path(package.__file__).parent,
        input=lines.encode(errors="replace"),
        capture_output=True,
    )
    rows = [row for row in map(bytes.split, done.stdout.splitlines()) if len(row) == COUNTS and row[0][:1].isdigit()]
    if len(rows) != len(distinct):
        said = (done.stderr or done.stdout).decode(errors="replace").strip().partition("\n")[0][:200]
        raise UserError(
            f"METEOR stopped after {len(rows):,} of {len(distinct):,} pairs: {said}\n"
            "Check that `java -version` works here, and that Java may take 2 GB of memory."
        )
    return dict(zip(distinct, _additive(np.array(rows, dtype=float)), strict=True))


def meteor(cases: np.ndarray) -> Statistic:
    """From each case's row of `align_pairs`."""
    return Statistic(cases, _corpus_meteor, _meteor_extremes)


def _field(text: str) -> str:
    return " ".join(text.replace("|||", "").split())


def _additive(counts: np.ndarray) -> np.ndarray:
    """The weighted matches and the weighted length, each of the text and the reference; chunks; matched words."""
    words, function_words, chunks, matched = counts[:, :2], counts[:, 2:4], counts[:, 20], counts[:, 21:]
    matches = np.einsum("cmks,m,k->cs", counts[:, 4:20].reshape(-1, 4, 2, 2), MATCH_WEIGHTS, [DELTA, 1 - DELTA])
    lengths = DELTA * (words - function_words) + (1 - DELTA) * function_words
    whole = (matched == words).all(axis=1) & (chunks == 1)
    return np.column_stack([matches, lengths, np.where(whole, 0, chunks), matched.mean(axis=1)])


def _corpus_meteor(totals: np.ndarray) -> dict[str, np.ndarray]:
    precision, recall = divide(totals[..., 0], totals[..., 2]), divide(totals[..., 1], totals[..., 3])
    mean = divide(precision * recall, ALPHA * precision + (1 - ALPHA) * recall)
    # Swapping cases between systems subtracts totals, which rounding can leave just under 0.
    fragmentation = np.maximum(0, divide(totals[..., 4], totals[..., 5]))
    return {"meteor": mean * (1 - GAMMA * fragmentation**BETA)}


def _meteor_extremes(counts: np.ndarray) -> np.ndarray:
    """A usual draft with half its matches, and half a usual case whose draft is all taken from its reference."""
    usual = counts.mean(axis=0)
    taken = min(usual[2:4])
    return np.array([usual * [0.5, 0.5, 1, 1, 0.5, 0.5], np.array([taken, taken, taken, usual[3], 0, 2 * taken]) / 2])
