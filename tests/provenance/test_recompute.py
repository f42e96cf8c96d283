from collections import defaultdict
from itertools import count

import numpy as np
import pytest

from likecase.config.metrics import built_in_metrics
from likecase.config.scoring import Scoring
from likecase.provenance.recompute import rebuild
from likecase.provenance.supplement import _terms
from likecase.scoring.score import Table, estimate
from tests.support.drafts import some_reports, system

WIDTHS = {"bleu": 10, "meteor": 6, "findings": 28, "chexbert": 28, "cosine": 64}


def test_every_built_in_metric_is_rebuilt_from_terms_that_hold_no_embedding():
    random, entries, places = np.random.default_rng(0), built_in_metrics(), count(100)
    numbers = {name: [random.random((120, WIDTHS.get(name, len(one.rows)))) / 8] for name, one in entries.items()}
    numbers |= {name: [random.integers(-1, 2, (120, 28))] for name, one in entries.items() if one.labels}
    drafts = system("a", some_reports(120, 0), some_reports(120, 1), prompt="Describe.", support=[])
    table = Table([drafts], Scoring(metrics=list(entries), resamples=200), numbers=numbers)
    terms = _terms(table, defaultdict(lambda: str(next(places))))
    assert list(terms.filter(like="cosine:")) == ["cosine:1", "cosine:2"]
    first, again = (
        estimate(statistics, table.groups, table.settings)["a", "exclude-patient"]
        for statistics in (table.measure()[0], rebuild(terms, table.entries))
    )
    assert first.keys() == again.keys() >= {row for entry in entries.values() for row in entry.rows}
    for metric, found in first.items():
        expected = pytest.approx([found.value, *found.interval(), found.lower_is_better], nan_ok=True)
        assert [again[metric].value, *again[metric].interval(), again[metric].lower_is_better] == expected, metric
