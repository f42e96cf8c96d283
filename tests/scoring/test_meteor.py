import shutil

import numpy as np
import pytest
from pycocoevalcap.meteor.meteor import Meteor

from likecase.config.scoring import Scoring
from likecase.core.errors import UserError
from likecase.scoring.metrics.meteor import align_pairs, meteor
from likecase.scoring.score import score_systems
from tests.support.drafts import REPORTS, system

A = system("a", REPORTS, REPORTS)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("java"), reason="METEOR needs Java")
def test_any_resample_scores_as_in_pycocoevalcap():
    texts = [*REPORTS, "", "the hearts are big , with little effusions", "there isn't any œdème", "a ||| b\r\nc"]
    pairs = [(text, reference) for text in texts for reference in REPORTS]
    aligned, package, random = align_pairs(pairs), Meteor(), np.random.default_rng(0)
    assert meteor(np.array([aligned[text, text] for text in REPORTS])).values() == {"meteor": 1}
    for size in 1, 1, 3, 10, 60, 60:
        drawn = [pairs[index] for index in random.integers(len(pairs), size=size)]
        ours, truth = ({n: [" ".join(pair[side].split())] for n, pair in enumerate(drawn)} for side in (0, 1))
        expected, cases = package.compute_score(truth, ours)
        assert meteor(np.array([aligned[pair] for pair in drawn])).values()["meteor"] == pytest.approx(expected)
    assert abs(np.mean(cases) - expected) > 0.01


def test_a_java_that_is_absent_or_fails_gets_a_message(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="needs Java out of the metrics: meteor"):
        score_systems([A], Scoring(metrics=["meteor"]))
    (tmp_path / "java").write_text("#!/bin/sh\necho No room for the heap >&2\nexit 1\n")
    (tmp_path / "java").chmod(0o755)
    with pytest.raises(UserError, match="after 0 of 6 pairs: No room for the heap"):
        score_systems([A], Scoring(metrics=["meteor"]))


def test_another_language_is_refused():
    german = ["Herz normal groß. Kein Pleuraerguss. Kein Pneumothorax."]
    with pytest.raises(UserError, match="references are in German"):
        score_systems([system("a", german, german)], Scoring(metrics=["meteor"]))
