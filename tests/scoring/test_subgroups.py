import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from likecase.config.scoring import Scoring
from likecase.core.errors import UserError
from likecase.records import Draft
from likecase.scoring.levels import as_levels
from likecase.scoring.points import compare_points
from likecase.scoring.score import Table, score_systems
from likecase.scoring.subgroups import score_subgroups
from tests.support.project import call_here

SENTENCES = [
    "Cardiomegaly.",
    "Small left effusion.",
    "Clear lungs.",
    "No pneumothorax.",
    "Mild edema.",
    "Normal bones.",
]
SETTINGS = Scoring(metrics=["rouge", "findings"], resamples=400)


def reports(random, count):
    return [" ".join(random.choice(SENTENCES, 2, replace=False)) for _ in range(count)]


def system(name, texts, references):
    """Each patient has two cases."""
    return [
        Draft(case_id=f"{n:04}", group_id=str(n // 2), image="", image_hash="", reference=r, text=t, system=name)
        for n, (t, r) in enumerate(zip(texts, references, strict=True))
    ]


def two_systems(seed, count, skill):
    """`mine` has the reference's own text as often as `skill` says, for all cases or for each."""
    random = np.random.default_rng(seed)
    references = reports(random, count)
    mine = np.where(random.random(count) < skill, references, reports(random, count))
    return [system("constant", ["Cardiomegaly. Clear lungs."] * count, references), system("mine", mine, references)]


def levels_of(values):
    return pd.DataFrame({"ward": as_levels("ward", pd.Series(values, [f"{n:04}" for n in range(len(values))]))})


def test_a_levels_rows_are_those_of_its_cases_alone_and_a_lead_that_differs_is_found():
    wards = np.array(["a", "b", "a"] * 60)
    systems, settings = (
        two_systems(0, 180, np.where(wards == "a", 0.9, 0)),
        SETTINGS.model_copy(update={"metrics": ["cider", "rouge"]}),
    )
    found = score_subgroups(Table(systems, settings), levels_of(wards))
    columns = ["system", "metric", "value", "ci_low", "ci_high", "n"]
    for ward in "ab":
        alone = score_systems([[d for d, w in zip(own, wards, strict=True) if w == ward] for own in systems], settings)
        ours = found["subgroups"].query("level == @ward")[columns].reset_index(drop=True)
        pd.testing.assert_frame_equal(ours, alone.metrics[columns], check_dtype=False)
    (test,) = found["subgroup_tests"].query("metric == 'rouge-l'").itertuples()
    scores = found["subgroups"].query("metric == 'rouge-l'").set_index(["level", "system"])["value"]
    assert (test.level, test.other_level, test.significant) == ("b", "a", True)
    assert test.lead == pytest.approx(scores["b", "mine"] - scores["b", "constant"])
    assert test.ci_low < test.difference == pytest.approx(test.lead - test.other_lead) and test.ci_high < 0


@pytest.mark.slow
@pytest.mark.parametrize("wards", [["a", "b"] * 40, ["a"] * 160 + ["b"] * 40], ids=["shared patients", "apart"])
def test_equal_leads_seldom_differ(wards):
    tables = (Table(two_systems(seed, len(wards), 0.4), SETTINGS) for seed in range(150))
    tests = pd.concat(score_subgroups(table, levels_of(wards))["subgroup_tests"] for table in tables).dropna(subset="p")
    alarms = (tests["p"] < 0.05).groupby(tests["metric"]).mean()
    print(alarms)
    assert {"rouge-l", "findings-micro-f1-13"} <= set(alarms.index) and alarms.max() < 0.05


@pytest.mark.slow
def test_equal_points_seldom_differ():
    alarms = []
    for seed in range(150):
        references, random = reports(np.random.default_rng(seed), 80), np.random.default_rng([seed, 1])
        tables = {f"k={k}": Table([system("mine", reports(random, 80), references)], SETTINGS) for k in (1, 2, 3)}
        tests = compare_points({name: {"k": name[2:]} for name in tables}, tables.get)
        alarms.append(tests.groupby("metric")["significant"].any())
    print(rates := pd.DataFrame(alarms).mean())
    assert rates.max() < 0.05


def test_points_are_tested_against_the_first_value_on_the_same_cases():
    cells = {f"k={k},seed={seed}": {"k": k, "seed": seed} for k in (1, 3) for seed in (0, 1)}
    tables = {name: Table(two_systems(own["seed"], 60, own["k"] / 4), SETTINGS) for name, own in cells.items()}
    tests = compare_points(cells, tables.get).query("metric == 'rouge-l'").set_index("system")
    assert tests["baseline"].to_dict() == {
        f"k=3,seed={seed}/{name}": f"k=1,seed={seed}/{name}" for seed in (0, 1) for name in ("constant", "mine")
    }
    assert list(tests["same_drafts"]) == [True, False] * 2 == list(~tests["significant"])
    renamed = [[d.model_copy(update={"system": k}) for d in tables[f"k={k},seed=0"].systems[1]] for k in "31"]
    expected = score_systems(renamed, SETTINGS).contrasts.query("metric == 'rouge-l'").iloc[0]
    columns = ["difference", "ci_low", "ci_high", "p", "p_holm"]
    assert list(tests.loc["k=3,seed=0/mine", columns]) == pytest.approx(list(expected[columns]))
    swapped = {f"g={k}": Table([own], SETTINGS) for k, own in zip("ab", renamed, strict=True)}
    assert set(compare_points({name: {"g": name} for name in swapped}, swapped.get)["baseline"]) == {"g=a/3"}
    apart = swapped | {"g=b": Table([[d.model_copy(update={"protocol": "other"}) for d in renamed[0]]], SETTINGS)}
    assert compare_points({name: {"g": name} for name in apart}, apart.get).empty
    other_cases = {"d=a": tables["k=1,seed=0"], "d=b": tables["k=1,seed=1"]}
    assert compare_points({name: {"d": name} for name in other_cases}, other_cases.get).empty


def test_a_labels_interval_is_close_to_clopper_and_pearsons():
    references = ["Cardiomegaly."] * 40 + ["Clear lungs."] * 60
    texts = ["Cardiomegaly."] * 30 + ["Clear lungs."] * 70
    drafts = [d.model_copy(update={"group_id": d.case_id}) for d in system("mine", texts, references)]
    labels = score_systems([drafts], Scoring(metrics=["findings"])).labels.set_index("label")
    heart = labels.loc["Cardiomegaly"]
    for name, count in ("recall", 40), ("precision", 30):
        low, high = binomtest(30, count).proportion_ci()
        assert low - 0.1 < heart[f"{name}_low"] <= low + 0.01 and high - 0.01 <= heart[f"{name}_high"] < high + 0.05
    assert labels.loc["Edema", ["f1_low", "f1_high"]].isna().all()


def test_values_become_levels():
    ages = as_levels("age", pd.Series(["39.9", "040Y", "64,5", "90+", ">89", ""]), [40, 65])
    assert list(ages) == ["under 40", *["40 to under 65"] * 2, *["65 or over"] * 2, "unknown"]
    assert list(as_levels("sex", pd.Series(["F", "f", "F", "None", "Unknown"]))) == ["F", "F", "F", "None", "unknown"]
    for values, cuts, cause in (
        (["1,200"], [40], "no number"),
        (map(str, range(51)), [], "51 levels"),
        ([""], [], "No scored"),
    ):
        with pytest.raises(UserError, match=cause):
            as_levels("age", pd.Series(list(values)), cuts)


def test_score_names_a_file_and_scores_by_a_column_of_the_references(tmp_path):
    constant, mine = two_systems(0, 60, 0.5)
    ids = [draft.case_id for draft in mine]
    truth = {"id": ids, "reference": [d.reference for d in mine], "Age": [30, 70] * 30}
    pd.DataFrame(truth).iloc[::-1].to_csv(tmp_path / "truth.csv", index=False)
    for file, drafts in ("a.csv", constant), ("k=1.csv", mine):
        pd.DataFrame({"id": ids, "text": [d.text for d in drafts]}).to_csv(tmp_path / file, index=False)
    words = "score", "constant=a.csv", "k=1.csv", "--references", "truth.csv", "--by", "age=65", "--by", "normal"
    assert "age: 65 or over" in call_here(tmp_path, *words, "--out", "out").stdout
    sizes = (
        pd.read_csv(tmp_path / "out/subgroups.csv").query("metric == 'rouge-l'").groupby(["subgroup", "system"])["n"]
    )
    assert sizes.sum().to_dict() == {(by, name): 60 for by in ("age", "normal") for name in ("constant", "k=1")}
    rows = json.loads(call_here(tmp_path, *words, "--json").stdout)
    assert {row["level"] for row in rows} == {None, "under 65", "65 or over", "normal", "abnormal"}
    call_here(tmp_path, *words[:5], "--out", "out")
    assert not (tmp_path / "out/subgroups.csv").exists()
    assert "no file has such a column" in call_here(tmp_path, *words, "--by", "sex", check=False).stderr
