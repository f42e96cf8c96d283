import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, precision_recall_fscore_support

from likecase.config.scoring import Scoring
from likecase.core.errors import UserError
from likecase.findings.observations import FIVE, OBSERVATIONS
from likecase.scoring.contrasts import plan_contrasts
from likecase.scoring.score import score_systems
from tests.support.drafts import NORMAL, REPORTS, some_reports, system, values

REFERENCES = some_reports(60, 0)


def quick(*metrics, **settings):
    return Scoring(metrics=list(metrics or ["bleu", "rouge"]), resamples=1000, **settings)


def unit_vectors():
    rows = np.random.default_rng(0).normal(1, 1, (len(REPORTS), 8))
    return dict(zip(REPORTS, rows / np.linalg.norm(rows, axis=1, keepdims=True), strict=True))


def side_by_side(rows, *systems):
    """What a model that gives each text one of `rows` returns for these systems."""
    return [np.array([[*rows.get(d.text, rows[NORMAL]), *rows[d.reference]] for d in drafts]) for drafts in systems]


def cosines_of(*systems):
    return {"cosine": side_by_side(unit_vectors(), *systems)}


def test_label_scores_are_scikit_learns_with_uncertain_on_either_side():
    random = np.random.default_rng(0)
    labels = pd.DataFrame(random.choice([1, 0, -1, np.nan], (6, 14)), index=REPORTS, columns=list(OBSERVATIONS))
    labels["Edema"] = np.nan
    texts = some_reports(60, 1)
    drafts = system("a", texts, REFERENCES)
    scores = score_systems([drafts], quick("chexbert"), numbers={"chexbert": side_by_side(labels.T, drafts)})
    predicted, true = (labels.loc[side].abs() == 1 for side in (texts, REFERENCES))
    subsets = {"14": list(OBSERVATIONS), "5": list(FIVE), "13": list(OBSERVATIONS[:13])}
    found = {metric: value for metric, value in values(scores, "a").items() if metric.startswith("chexbert")}
    assert len(found) == 10
    for metric, value in found.items():
        _, average, _, subset, *negative = metric.split("-")
        ours, theirs = (labels.loc[side] == 1 for side in (texts, REFERENCES)) if negative else (predicted, true)
        columns = subsets[subset]
        assert value == pytest.approx(f1_score(theirs[columns], ours[columns], average=average, zero_division=0))
    expected = precision_recall_fscore_support(true, predicted, zero_division=np.nan)
    np.testing.assert_allclose(scores.labels[["precision", "recall", "f1", "support"]].T, expected)


@pytest.mark.parametrize("nothing", ["", " \n", "..."])
def test_an_empty_generation_is_wrong_under_every_metric(nothing):
    widths = {"chexbert": 28, "radgraph": 3, "bertscore": 3, "cosine": 2}
    scores = score_systems(
        [system("a", [nothing] * 12, [NORMAL] * 12)],
        quick("bleu", "rouge", "findings", *widths),
        numbers={metric: [np.ones((12, width))] for metric, width in widths.items()},
    )
    found = values(scores, "a")
    assert found.pop("empty-share") == 1
    assert found.pop("distinct-share") == pytest.approx(1 / 12)
    assert len(found) == 34
    assert set(found.values()) == {0}


def test_a_refusal_earns_no_finding_under_chexbert_alone():
    drafts = system("a", ["I cannot interpret this image."] * 12, [NORMAL] * 12)
    normal = np.tile(np.eye(14)[OBSERVATIONS.index("No Finding")], (12, 2))
    found = values(score_systems([drafts], quick("findings", "chexbert"), numbers={"chexbert": [normal]}), "a")
    assert (found["findings-micro-f1-14"], found["chexbert-micro-f1-14"]) == (0, 1)


def test_radgraph_levels_follow_their_pair_and_record_the_model():
    rewards = np.array([(len(NORMAL) / 100, len(true) / 100, 0.1) for true in REFERENCES])
    settings = quick("radgraph", radgraph={"model_type": "radgraph"})
    scores = score_systems([system("a", [NORMAL] * 60, REFERENCES)], settings, numbers={"radgraph": [rewards]})
    assert values(scores, "a")["radgraph-f1-simple"] == pytest.approx(len(NORMAL) / 100)
    assert values(scores, "a")["radgraph-f1-partial"] == pytest.approx(np.mean([len(t) for t in REFERENCES]) / 100)
    assert list(scores.metrics["model"][:3]) == ["radgraph"] * 3
    assert settings.radgraph.weights.files == ["radgraph.tar.gz"]


def test_the_cosine_floor_is_the_mean_over_pairs_from_different_groups():
    vectors, texts = unit_vectors(), some_reports(60, 1)
    drafts = system("a", texts, REFERENCES, per_group=7)
    found = values(score_systems([drafts], quick("cosine"), numbers=cosines_of(drafts)), "a")
    cosines = np.array([[vectors[text] @ vectors[true] for true in REFERENCES] for text in texts])
    groups = np.arange(60) // 7
    assert found["cosine"] == pytest.approx(cosines.diagonal().mean())
    assert found["cosine-floor"] == pytest.approx(cosines[groups[:, None] != groups].mean())


def test_more_images_of_the_same_patients_do_not_narrow_an_interval():
    texts = some_reports(60, 1)
    once = score_systems([system("a", texts, REFERENCES)], quick("rouge")).metrics
    thrice = system("a", np.repeat(texts, 3), np.repeat(REFERENCES, 3), per_group=3)
    again = score_systems([thrice], quick("rouge")).metrics
    assert list(again.loc[0, ["ci_low", "ci_high"]]) == pytest.approx(list(once.loc[0, ["ci_low", "ci_high"]]))


def test_scores_depend_on_the_seed_and_not_on_the_order_of_cases():
    drafts = system("a", some_reports(60, 1), REFERENCES)
    first = score_systems([drafts], quick()).metrics
    assert first.equals(score_systems([drafts[::-1]], quick()).metrics)
    assert not first.equals(score_systems([drafts], quick(seed=1)).metrics)


@pytest.mark.parametrize("per_group", [7, 60])
def test_few_groups_get_no_interval_and_no_significance(per_group):
    systems = [
        system(name, texts, REFERENCES, per_group=per_group) for name, texts in (("copy", [""] * 60), ("a", REFERENCES))
    ]
    scores = score_systems(systems, quick("rouge", "cosine"), numbers=cosines_of(*systems))
    assert scores.metrics[["ci_low", "ci_high"]].isna().all(axis=None)
    assert scores.contrasts["p_holm"].isna().all()
    assert list(scores.contrasts["gain"]) == [False, False]


def test_only_a_real_gain_is_marked():
    copied = some_reports(60, 1)
    drafts = {
        "copy": copied,
        "same": copied,
        "luck": [REFERENCES[0], *copied[1:]],
        "best": REFERENCES,
        "mute": [""] * 60,
    }
    scores = score_systems([system(name, texts, REFERENCES) for name, texts in drafts.items()], quick("rouge"))
    contrasts = scores.contrasts[scores.contrasts["baseline"] == "copy"].set_index("system")
    assert list(contrasts.index[contrasts["gain"]]) == ["best"]
    assert list(contrasts.index[contrasts["significant"]]) == ["best", "mute"]
    assert contrasts.loc["same", "p"] == 1
    assert contrasts.loc["best", "p_holm"] == pytest.approx(5 * contrasts.loc["best", "p"])


def test_default_contrasts_change_one_thing_at_a_time():
    names = ["copy@a", "copy@b", "g/sft/image-only", "g/sft/rag@a", "g/sft/rag@b", "g/sft/cemrag@b"]
    names += ["g/zero-shot/cemrag@a", "v/zero-shot/caption"]
    found = {name: [] for name in names}
    for contrast in plan_contrasts(names, None):
        found[contrast.system].append(contrast.baseline)
    assert found.pop("v/zero-shot/caption") == []
    assert all(baselines.pop() == "v/zero-shot/caption" for baselines in found.values())
    assert found == {
        "copy@a": [],
        "copy@b": ["copy@a"],
        "g/sft/image-only": ["copy@a", "copy@b"],
        "g/sft/rag@a": ["g/sft/image-only", "copy@a"],
        "g/sft/rag@b": ["g/sft/image-only", "g/sft/rag@a", "copy@b"],
        "g/sft/cemrag@b": ["g/sft/rag@b", "copy@b"],
        "g/zero-shot/cemrag@a": ["copy@a"],
    }


@pytest.mark.parametrize(
    ("names", "pairs"),
    [
        ("g/sft/rag g/sft/mine h/sft/rag g/sft/next", ["g/sft/mine g/sft/rag", "g/sft/next g/sft/mine"]),
        ("g/sft/mine g/sft/rag g/sft/summarise", ["g/sft/mine g/sft/rag"]),
        ("g/sft/mine g/sft/next", ["g/sft/next g/sft/mine"]),
        ("random copy consensus theirs", ["random copy", "consensus copy", "theirs consensus", "theirs copy"]),
    ],
)
def test_a_users_strategy_and_an_imported_system_are_tested_by_default(names, pairs):
    assert [f"{one.system} {one.baseline}" for one in plan_contrasts(names.split(), None)] == pairs


A = system("a", REFERENCES, REFERENCES)


@pytest.mark.parametrize(
    ("systems", "cause"),
    [
        ([], "nothing to score"),
        ([A, A], "appear twice"),
        ([A + A[:1]], "duplicate case ids: case00000"),
        ([A, system("b", REFERENCES[:59], REFERENCES[:59])], "same cases.*case00059"),
        ([A, system("b", REFERENCES, REFERENCES[::-1])], "different references"),
        ([A, system("b", REFERENCES, REFERENCES, per_group=2)], "different patients"),
        ([system("a", [NORMAL], [" "])], "blank reference: case00000"),
    ],
)
def test_tables_that_cannot_be_compared_are_refused(systems, cause):
    with pytest.raises(UserError, match=cause):
        score_systems(systems, quick())


def test_a_contrast_with_an_unknown_system_is_refused():
    with pytest.raises(UserError, match="'cpy', but the systems are: a"):
        score_systems([A], quick(contrasts=[{"system": "a", "baseline": "cpy"}]))


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("Kein Pneumothorax", "in German"),
        ("Herz normal groß. Kein Pleuraerguss. Kein Pneumothorax.", "in German"),
        ("A dermal nodule with stromal edema and a dense infiltrate.", "another organ"),
    ],
)
def test_chest_metrics_are_refused_for_another_language_or_organ(reference, cause):
    with pytest.raises(UserError, match=cause):
        score_systems([system("a", ["Großer Pneumothorax"] * 3, [reference] * 3)], quick("findings"))


@pytest.mark.parametrize(
    ("source", "name"),
    [("org/bert", "org/bert"), ("/home/me/my-bert/", "my-bert"), ("https://host/a/bert.zip", "bert.zip")],
)
def test_the_cosine_model_is_named_without_its_path(source, name):
    scores = score_systems([A], quick("cosine", cosine_model=source), numbers=cosines_of(A))
    assert scores.metrics["model"][0] == name
