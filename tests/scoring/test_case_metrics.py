import sys
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from pycocoevalcap.cider.cider import Cider
from pydantic import ValidationError
from scipy import stats

from likecase.config.metrics import BuiltInMetric, Metric, built_in_metrics, is_built_in
from likecase.config.scoring import Published, Scoring
from likecase.core.errors import UserError
from likecase.scoring.metrics.overlap import mean_cider
from likecase.scoring.metrics.summaries import mean_of
from likecase.scoring.score import score_systems
from likecase.scoring.statistics.intervals import estimate_all
from likecase.scoring.tables.columns import SHARE_TITLES, score_titles
from likecase.scoring.tables.files import read_contrasts, read_metrics, write_tables
from likecase.scoring.tables.ranking import SIGNIFICANT, marks
from tests.scoring.test_tables import shown
from tests.support.drafts import some_reports, system, values

REFERENCES = some_reports(40, 0)


def as_numbers(texts, _):
    return [float(text) if text else 0.5 for text in texts]


@pytest.fixture(autouse=True)
def ideas(tmp_path, monkeypatch):
    """The user's file passes each call on to the function that a test puts into a module."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "relay", ModuleType("relay"))
    (tmp_path / "ideas.py").write_text("import relay\ndef f(*given, **more): return relay.function(*given, **more)")


def entry_of(function, **keys):
    sys.modules["relay"].function = function
    return Metric(function="ideas.py:f", **keys)


def scored(columns, function=as_numbers, name="mine", **keys):
    """Each system's texts are its scores."""
    systems = [system(key, list(map(str, own)), ["Clear."] * len(own)) for key, own in columns.items()]
    return score_systems(systems, Scoring(metrics=[name], resamples=2000), own={name: entry_of(function, **keys)})


@pytest.mark.parametrize(("centre", "spread"), [(-50, 4), (0.5, 0.1), (3e9, 1e9)])
def test_scores_of_any_size_get_the_t_tests_interval_and_p_value(centre, spread):
    random = np.random.default_rng(0)
    first, second = random.normal([[centre], [centre + spread / 8]], spread, (2, 800))
    scores = scored({"copy": first, "a": second})
    for row, test in (
        (scores.metrics.iloc[0], stats.ttest_1samp(first, 0)),
        (scores.contrasts.iloc[0], stats.ttest_rel(second, first)),
    ):
        assert [row["ci_low"], row["ci_high"]] == pytest.approx(list(test.confidence_interval()), abs=0.02 * spread)
    assert test.pvalue / 2 < row["p"] < 3 * test.pvalue + 0.01


def test_a_long_tail_is_covered_with_few_cases():
    random, metric = np.random.default_rng(0), entry_of(as_numbers)
    sets = [mean_of("mine", metric, random.lognormal(size=30)) for _ in range(300)]
    low, high = np.transpose([found["mine"].interval() for found in estimate_all(sets, np.arange(30), 400, 0)])
    assert np.mean((low < np.exp(0.5)) & (np.exp(0.5) < high)) > 0.95


def test_cider_allows_for_repeated_references_that_the_test_set_lacks():
    random = np.random.default_rng(0)
    sets = [mean_cider(np.where(random.random(100) < 0.02, 10, random.exponential(0.2, 100))) for _ in range(200)]
    low, high = np.transpose([found["cider"].interval() for found in estimate_all(sets, np.arange(100), 400, 0)])
    truth = 0.02 * 10 + 0.98 * 0.2
    assert np.mean((low < truth) & (truth < high)) > 0.95


def test_cider_is_pycocoevalcaps_also_with_an_empty_text():
    texts, references = ["", *some_reports(99, 1)], some_reports(100, 0)
    settings = Scoring(metrics=["cider"], tokenisation="whitespace", resamples=200)
    row = score_systems([system("a", texts, references)], settings).metrics.iloc[0]
    expected, _ = Cider().compute_score(*({n: [text] for n, text in enumerate(side)} for side in (references, texts)))
    assert row["value"] == pytest.approx(expected)
    assert 1 < row["ci_low"] < expected < row["ci_high"]


def test_a_constant_score_has_an_interval_only_within_a_range():
    assert scored({"a": [7.1] * 30}).metrics["ci_low"].isna().iloc[0]
    low, high = scored({"a": [10] * 30}, range=(0, 10)).metrics.loc[0, ["ci_low", "ci_high"]]
    assert [low, high] == pytest.approx([10 * 0.025 ** (1 / 30), 10], abs=0.2)


@pytest.mark.parametrize("name", ["word_gap", "bleu-smooth", "007"])
def test_the_lower_score_wins_in_every_table(tmp_path, name):
    write_tables(scored({"copy": range(20, 60), "a": range(40)}, name=name, lower_is_better=True), tmp_path)
    metrics, contrasts = read_metrics(tmp_path / "metrics.csv"), read_contrasts(tmp_path / "contrasts.csv")
    assert list(metrics.loc[metrics["lower_is_better"], "metric"]) == [name] * 2
    assert contrasts.loc[0, ["difference", "gain"]].tolist() == [-20, True]
    assert marks(metrics, contrasts)["a", "exclude-patient", name] == ("1", SIGNIFICANT)
    assert "19.500" in shown(tmp_path)
    for table in ((tmp_path / f"metrics.{kind}").read_text() for kind in ("md", "tex")):
        assert "19.500" in table
        assert f"{name} is the mean of ideas.py:f; lower is better" in " ".join(table.replace("\\_", "_").split())
        assert "Tokenisation" not in table


@pytest.mark.parametrize(
    ("others", "scale", "worst"),
    [
        ([1, 1], {}, 0),
        ([-3, 2], {}, -3),
        ([2, 3], {"range": (1, 5)}, 1),
        ([0, 0], {"lower_is_better": True}, 1),
        ([0, 9], {"lower_is_better": True}, 9),
        ([0, 9], {"lower_is_better": True, "range": (0, 100)}, 100),
    ],
)
def test_an_empty_text_gets_the_worst_score(others, scale, worst):
    assert values(scored({"mute": ["", ""], "a": others}, **scale), "mute")["mine"] == worst


@pytest.mark.parametrize("wrap", [tuple, np.array, pd.Series, lambda row: list(np.array(row, dtype=bool))])
def test_any_sequence_of_numbers_serves(wrap):
    assert values(scored({"a": [1, 2]}, lambda *_: wrap([1, 0])), "a")["mine"] == 0.5


def test_an_empty_text_needs_no_number():
    assert values(scored({"a": ["", 2]}, lambda *_: [None, 3]), "a")["mine"] == 1.5


@pytest.mark.parametrize(
    ("returned", "cause"),
    [
        ([1], "returned 1 for 2 cases"),
        (0.5, "returned a float"),
        (None, "returned None"),
        ({0: 1, 1: 1}, "returned a dict"),
        (["1", "2"], "holds a str"),
        (np.ones((2, 2)), "holds a list"),
        ([1, np.nan], "NaN or infinite for 1 of 2"),
        ([None, -np.inf], "NaN or infinite for 2 of 2"),
        ([1, 50], "out of `range` for 1 of 2"),
    ],
)
def test_what_is_not_a_number_for_each_case_is_refused(returned, cause):
    with pytest.raises(UserError, match=f"`mine`.*{cause}"):
        scored({"a": [1, 2]}, lambda *_: returned, range=(None, 1))


def test_a_function_cannot_change_what_other_metrics_read():
    def greedy(texts, references):
        return [len(texts.pop() + references.pop()) for _ in range(len(texts))]

    found = scored({"a": [1, 2], "b": [3, 4]}, greedy)
    assert values(found, "b")["mine"] == len("3Clear.")


def test_missing_and_cut_off_drafts_are_counted_in_every_table(tmp_path):
    theirs, ours = (system(name, REFERENCES, REFERENCES, support=[]) for name in ("theirs", "ours"))
    for draft in theirs[:10]:
        draft.text, draft.missing = "", True
    ours[0].cut_off = True
    own = {"easy": entry_of(lambda texts, _: [1] * len(texts))}
    settings = Scoring(metrics=["rouge", "findings", "easy"], resamples=200)
    scores = score_systems([theirs, ours], settings, own=own)
    found = values(scores, "theirs")
    assert [found[name] for name in ("missing-share", "easy", "rouge-l", "unsupported-share")] == [0.25, 0.75, 0.75, 1]
    assert {metric for metric in [*found, *score_titles([]), *SHARE_TITLES] if not is_built_in(metric)} == {"easy"}
    write_tables(scores, tmp_path)
    for table in " ".join(shown(tmp_path).split()), (tmp_path / "metrics.md").read_text():
        assert "scored as wrong: 10 of 40 in row 1." in table
        assert "cut off at the limit of new tokens: 1 of 40 in row 2." in table


def test_settings_that_make_no_sense_are_refused():
    with pytest.raises(ValidationError, match="least, most"):
        Metric(function="a.py:f", range=[1, 0])
    with pytest.raises(UserError, match="no metric `blue`"):
        score_systems([system("a", REFERENCES, REFERENCES)], Scoring(metrics=["blue"]))
    assert Published(source="A paper", scores={"Theirs": {"cider": 1.2}}).scores["Theirs"]["cider"] == 1.2
    with pytest.raises(ValidationError, match="fractions"):
        Published(source="A paper", scores={"Theirs": {"meteor": 1.2}})


def test_a_sorted_series_still_scores_the_cases_that_its_index_names():
    columns = dict(zip(("copy", "a"), np.random.default_rng(0).random((2, 30)), strict=True))
    shuffled = scored(columns, lambda *given: pd.Series(as_numbers(*given)).sort_values())
    assert shuffled.contrasts.equals(scored(columns).contrasts)


def test_an_entry_with_rows_gets_a_column_for_each_and_its_model_as_a_path(tmp_path):
    def halves(texts, _, model):
        assert model == str(tmp_path / "my-model")
        return {"twice": [2 * float(text) for text in texts], "once": as_numbers(texts, _), "unasked": None}

    (tmp_path / "my-model").mkdir()
    found = scored({"a": [1, 2]}, halves, rows=["once", "twice"], model="./my-model").metrics[:2]
    assert found[["metric", "value"]].to_numpy().tolist() == [["once", 1.5], ["twice", 3]]
    assert set(found["model"]) == {"ideas.py:f with my-model"}
    with pytest.raises(UserError, match="a list for each of its `rows`, but `once` has none"):
        scored({"a": [1, 2]}, rows=["once", "twice"])
    with pytest.raises(ValidationError, match="name of a built-in"):
        entry_of(halves, rows=["bleu-2"])
    own = {"a": entry_of(halves, rows=["b", "c"]), "b": entry_of(halves)}
    with pytest.raises(UserError, match="Two of the metrics have a row called `b`"):
        score_systems([system("a", REFERENCES, REFERENCES)], Scoring(metrics=["a", "b"]), own=own)


def test_a_new_built_in_metric_is_one_entry_and_one_function(tmp_path, monkeypatch):
    def same(texts, references, seed):
        calls.append(len(texts))
        return [float(text == reference) / seed for text, reference in zip(texts, references, strict=True)]

    calls, shown_as = [], {"titles": {"same": "Exact match"}, "note": "It is strict.", "rows": ["same"]}
    entry = BuiltInMetric(function="likecase.scoring.metrics.overlap:same", options=["seed"], range=(0, 1), **shown_as)
    monkeypatch.setattr("likecase.scoring.metrics.overlap.same", same, raising=False)
    monkeypatch.setitem(built_in_metrics(), "same", entry)
    systems = [system(name, REFERENCES, REFERENCES) for name in "ab"]
    scores = score_systems(systems, Scoring(metrics=["same"], seed=4, resamples=200))
    assert values(scores, "b")["same"] == 0.25 and calls == [len(set(REFERENCES))]
    write_tables(scores, tmp_path)
    written = (tmp_path / "metrics.md").read_text()
    assert "Exact" in shown(tmp_path) and "Exact match" in written and "It is strict." in written


@pytest.mark.parametrize("entry", built_in_metrics().values(), ids=built_in_metrics())
def test_a_built_in_entry_names_only_its_own_rows(entry):
    assert {*entry.titles, *entry.spelt_out, *entry.descriptive, entry.headline, entry.spare} <= {*entry.rows, ""}
    assert (entry.headline or entry.rows[0]) in entry.titles
