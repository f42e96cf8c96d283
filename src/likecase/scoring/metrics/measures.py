"""From drafts to the per-case statistics of the metrics that were asked for."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from likecase.config.scoring import MOST_CIDER, Scale, Scoring
from likecase.findings.labeler import label_findings
from likecase.records import Draft
from likecase.scoring.columns import BERTSCORES, RADGRAPH_F1S, RADGRAPH_LEVELS
from likecase.scoring.metrics.case_metrics import CaseMetric
from likecase.scoring.metrics.labels import label_f1, per_label, positives
from likecase.scoring.metrics.meteor import align_pairs, meteor
from likecase.scoring.metrics.overlap import bleu, cider, mean_cider, rouge_l
from likecase.scoring.metrics.shares import shares
from likecase.scoring.metrics.similarity import cosine
from likecase.scoring.metrics.tokens import is_empty, tokenise
from likecase.scoring.statistics.statistic import Statistic, mean_score

# By family: the row, and the metric of tokenised texts that gives it.
CASE_METRICS = {
    "rouge": ("rouge-l", CaseMetric(rouge_l, Scale(range=(0, 1)), mean=mean_score)),
    "cider": ("cider", CaseMetric(cider, Scale(range=(0, MOST_CIDER)), mean=mean_cider)),
}


def distinct_texts(systems: Sequence[Sequence[Draft]]) -> list[str]:
    """Every text and reference that a labeler or an embedding model has to read."""
    texts = {text for system in systems for draft in system for text in (draft.text, draft.reference)}
    return sorted(text for text in texts if not is_empty(text))


class Measures:
    """Does once what the systems of a table share. `systems` are aligned."""

    def __init__(
        self,
        systems: Sequence[Sequence[Draft]],
        settings: Scoring,
        chexbert: pd.DataFrame | None,
        radgraph: pd.DataFrame | None,
        vectors: Mapping[str, np.ndarray] | None,
        bertscore: pd.DataFrame | None = None,
        functions: Mapping[str, CaseMetric] = {},
    ) -> None:
        self.systems, self.settings = systems, settings
        self.references = [draft.reference for draft in systems[0]]
        self.groups = pd.factorize(pd.Series([draft.group_id for draft in systems[0]]))[0]
        texts = distinct_texts(systems)
        self.tokens = {text: tokenise(text, settings.tokenisation) for text in texts}
        self.labels: dict[str, pd.DataFrame] = {}
        outputs = {"chexbert": chexbert, "radgraph": radgraph, "cosine": vectors, "bertscore": bertscore}
        for family, given in outputs.items():
            if family in settings.metrics and given is None:
                raise ValueError(f"The metric {family} needs its model's output, and none was passed.")
        if "findings" in settings.metrics:
            self.labels["findings"] = label_findings(texts).set_axis(texts)
        if "chexbert" in settings.metrics and chexbert is not None:
            self.labels["chexbert"] = chexbert
        self.true = {labeler: positives(labels, self.references) for labeler, labels in self.labels.items()}
        self.vectors = vectors or {}
        self.rewards, self.bertscores = _by_pair(radgraph, RADGRAPH_LEVELS), _by_pair(bertscore, BERTSCORES)
        pairs = (pair for drafts in systems for pair in self._token_pairs(drafts))
        self.alignments = align_pairs(pairs) if "meteor" in settings.metrics else {}
        self.means = list(self._case_metrics(functions))

    def statistics(self, system: int) -> Iterator[Statistic]:
        """Yields the statistics of the system at this place in the table."""
        asked, drafts = self.settings.metrics, self.systems[system]
        texts, pairs = [draft.text for draft in drafts], self._token_pairs(drafts)
        if "bleu" in asked:
            yield bleu(pairs)
        if "meteor" in asked:
            yield meteor(np.array([self.alignments[pair] for pair in pairs]))
        yield from (by_system[system] for by_system in self.means)
        for labeler, labels in self.labels.items():
            yield label_f1(labeler, positives(labels, texts), self.true[labeler])
        if "radgraph" in asked:
            yield from _pair_means(RADGRAPH_F1S, self.rewards, drafts, (0, 1))
        if "bertscore" in asked:
            yield from _pair_means(BERTSCORES, self.bertscores, drafts, (-1, 1))
        if "cosine" in asked:
            yield from cosine(texts, self.references, self.groups, self.vectors)
        yield from shares(drafts, self.systems)

    def label_rows(self, drafts: Sequence[Draft]) -> Iterator[dict[str, object]]:
        for labeler, labels in self.labels.items():
            for row in per_label(positives(labels, [draft.text for draft in drafts]), self.true[labeler]):
                yield {"system": drafts[0].system, "protocol": drafts[0].protocol, "labeler": labeler, **row}

    def _token_pairs(self, drafts: Sequence[Draft]) -> list[tuple[str, str]]:
        return [(self.tokens.get(draft.text, ""), self.tokens[draft.reference]) for draft in drafts]

    def _case_metrics(self, functions: Mapping[str, CaseMetric]) -> Iterator[list[Statistic]]:
        """Yields each such metric for all systems. Ours read tokens, and a user's the texts as they were written."""
        texts = [[draft.text for draft in drafts] for drafts in self.systems]
        *tokens, references = ([self.tokens.get(text, "") for text in own] for own in (*texts, self.references))
        for family, (row, metric) in CASE_METRICS.items():
            if family in self.settings.metrics:
                yield metric.statistics(row, tokens, references)
        yield from (metric.statistics(name, texts, self.references) for name, metric in functions.items())


def _by_pair(scores: pd.DataFrame | None, columns: list[str]) -> dict[tuple[str, str], list[float]]:
    """A model's scores by text and reference, or none if it was not run."""
    if scores is None:
        return {}
    pairs = zip(scores["text"], scores["reference"], strict=True)
    return dict(zip(pairs, scores[columns].to_numpy().tolist(), strict=True))


def _pair_means(
    rows: list[str], scores: Mapping[tuple[str, str], list[float]], drafts: Sequence[Draft], limits: tuple[int, int]
) -> Iterator[Statistic]:
    """The means of what a model gave each pair. An empty text scores 0."""
    cases = [[0.0] * len(rows) if is_empty(draft.text) else scores[draft.text, draft.reference] for draft in drafts]
    return (mean_score(row, column, limits) for row, column in zip(rows, np.transpose(cases), strict=True))
