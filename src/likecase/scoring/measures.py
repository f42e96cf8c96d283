"""From drafts to the per-case statistics of the metrics that were asked for."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from likecase.config.scoring import Scoring
from likecase.findings.labeler import label_findings
from likecase.records import Draft
from likecase.scoring.labels import label_f1, per_label, positives
from likecase.scoring.overlap import bleu, rouge
from likecase.scoring.shares import shares
from likecase.scoring.similarity import cosine
from likecase.scoring.statistic import Statistic, mean_score
from likecase.scoring.tokens import is_empty, tokenise

RADGRAPH_LEVELS = ["simple", "partial", "complete"]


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
    ) -> None:
        self.systems, self.settings = systems, settings
        self.references = [draft.reference for draft in systems[0]]
        self.groups = pd.factorize(pd.Series([draft.group_id for draft in systems[0]]))[0]
        texts = distinct_texts(systems)
        self.tokens = {text: tokenise(text, settings.tokenisation) for text in texts}
        self.labels: dict[str, pd.DataFrame] = {}
        for family, given in (("chexbert", chexbert), ("radgraph", radgraph), ("cosine", vectors)):
            if family in settings.metrics and given is None:
                raise ValueError(f"The metric {family} needs its model's output, and none was passed.")
        if "findings" in settings.metrics:
            self.labels["findings"] = label_findings(texts).set_axis(texts)
        if "chexbert" in settings.metrics and chexbert is not None:
            self.labels["chexbert"] = chexbert
        self.true = {labeler: positives(labels, self.references) for labeler, labels in self.labels.items()}
        self.vectors = vectors or {}
        self.rewards = {} if radgraph is None else _by_pair(radgraph)

    def statistics(self, drafts: Sequence[Draft]) -> Iterator[Statistic]:
        asked, texts = self.settings.metrics, [draft.text for draft in drafts]
        pairs = [(self.tokens.get(draft.text, ""), self.tokens[draft.reference]) for draft in drafts]
        if "bleu" in asked:
            yield bleu(pairs)
        if "rouge" in asked:
            yield rouge(pairs)
        for labeler, labels in self.labels.items():
            yield label_f1(labeler, positives(labels, texts), self.true[labeler])
        if "radgraph" in asked:
            rewards = [[0, 0, 0] if is_empty(d.text) else self.rewards[d.text, d.reference] for d in drafts]
            for level, column in zip(RADGRAPH_LEVELS, np.transpose(rewards), strict=True):
                yield mean_score(f"radgraph-f1-{level}", column)
        if "cosine" in asked:
            yield from cosine(texts, self.references, self.groups, self.vectors)
        yield from shares(drafts, self.systems)

    def label_rows(self, drafts: Sequence[Draft]) -> Iterator[dict[str, object]]:
        for labeler, labels in self.labels.items():
            for row in per_label(positives(labels, [draft.text for draft in drafts]), self.true[labeler]):
                yield {"system": drafts[0].system, "protocol": drafts[0].protocol, "labeler": labeler, **row}


def _by_pair(radgraph: pd.DataFrame) -> dict[tuple[str, str], list[float]]:
    pairs = zip(radgraph["text"], radgraph["reference"], strict=True)
    return dict(zip(pairs, radgraph[RADGRAPH_LEVELS].to_numpy().tolist(), strict=True))
