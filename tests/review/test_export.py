import pandas as pd
import pytest

from likecase.review.export import rating_table, summarise, write_table
from likecase.review.protocol import CRITERIA, Answers
from tests.support.studies import SYSTEMS, new_study

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def favour_the_first_system(study, reader):
    for item in study.sheet(reader):
        good, bad = "ab" if item["a"].startswith("Clear") else "ba"
        grades = {f"{side}_{name}": grade for side, grade in ((good, 5), (bad, 2)) for name in CRITERIA}
        study.save(item["key"], Answers(**grades, preference=good))


def test_unblinding_gives_each_grade_to_the_system_whose_text_earned_it(tmp_path):
    study = new_study(tmp_path)
    favour_the_first_system(study, "reader-1")
    ratings = rating_table(study)
    assert set(zip(ratings.system, ratings.text.str[:5], ratings.fidelity, ratings.preference, strict=True)) == {
        (SYSTEMS[0], "Clear", 5, 1),
        (SYSTEMS[1], "A lar", 2, 0),
    }
    assert list(ratings.text.str[-2]) == list(ratings.case_id.str[-1])


def test_more_readers_of_the_same_cases_do_not_shrink_p(tmp_path):
    study = new_study(tmp_path)
    for readers in (1, 2, 3):
        favour_the_first_system(study, f"reader-{readers}")
        summary = summarise(rating_table(study), SYSTEMS)
        assert list(summary.difference) == [3, 3, 3, 1]
        assert set(summary.p) == {2 / 2**6}
        assert set(summary.p_holm) == {4 * 2 / 2**6}
        assert set(zip(summary.cases, summary.readers, summary.pairs, strict=True)) == {(6, readers, 6 * readers)}
        # Alpha is undefined where every answer is the same, as the preferences are here.
        assert list(summary.alpha.dropna()) == ([] if readers == 1 else [1] * 3)
        assert list(summary.exact_agreement.dropna()) == ([] if readers == 1 else [1] * 4)


def test_an_interval_stays_on_the_scale(tmp_path):
    study = new_study(tmp_path)
    favour_the_first_system(study, "reader-1")
    first = study.sheet("reader-1")[0]
    study.save(first["key"], Answers(preference="tie"), seen=Answers(**first["answers"]))
    preference = summarise(rating_table(study), SYSTEMS).iloc[-1]
    assert 0 < preference.ci_low < preference.difference < preference.ci_high == 1


def test_unfinished_cases_are_exported_and_counted(tmp_path):
    study = new_study(tmp_path)
    first, second, *_ = study.sheet("reader-1")
    study.save(first["key"], Answers(a_fidelity=4))
    study.save(second["key"], Answers(preference="tie"))
    ratings = rating_table(study)
    summary = summarise(ratings, SYSTEMS).set_index("measure")
    assert len(ratings) == 4
    assert list(summary.loc["fidelity", ["cases", "unpaired"]]) == [0, 1]
    assert list(summary.loc["preference", ["cases", "first_mean", "difference", "p"]]) == [1, 0.5, 0, 1]
    assert summary.p_holm.count() == 1


def test_what_starts_like_a_formula_stays_text(tmp_path):
    formulas = ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", " \r\n=1"]
    others = ['très "flou",\r=1', "2 - 1"]
    study = new_study(tmp_path, count=8, texts=("- Film {}.", "={}"))
    for item, comment in zip(study.sheet("reader-1"), formulas + others, strict=True):
        study.save(item["key"], Answers(comment=comment))
    write_table(rating_table(study), tmp_path / "ratings.csv")
    table = pd.read_csv(tmp_path / "ratings.csv")
    assert list(table.comment[::2]) == [f"'{formula}" for formula in formulas] + others
    assert set(table.text.str[:2]) == {"'-", "'="}
