import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from likecase.core.errors import UserError
from likecase.core.logistic import fit_logistic
from likecase.retrieval.index import build_index
from likecase.retrieval.probes import Probes, fit_probes
from likecase.retrieval.search import find_neighbours
from tests.support.archives import caption_archive, chest_archive


def fitted(cases, embeddings, folder):
    folder.mkdir()
    fit_probes(cases, embeddings, folder)
    return Probes(folder)


def test_the_joint_fit_equals_scikit_learns():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(200, 4))
    targets = inputs[:, :2] + random.normal(size=(200, 2)) > 0.5
    weights = fit_logistic(inputs, targets, penalty=4)
    for column in range(2):
        model = LogisticRegression(C=1 / 4, tol=1e-8).fit(inputs, targets[:, column])
        assert weights[:, column] == pytest.approx([*model.coef_[0], *model.intercept_], abs=5e-3)


def test_neighbours_share_findings_more_often_than_by_image_and_obey_the_leak_rule(tmp_path):
    cases, embeddings, truth = chest_archive()
    train = (cases["split"] == "train").to_numpy()
    build_index(cases[train], embeddings[train], tmp_path)
    by_image = find_neighbours(tmp_path, cases, embeddings, 3, "patient")
    by_findings = fitted(cases, embeddings, tmp_path / "probes").search(cases, embeddings, 3, "patient")

    def same_findings(found):
        return np.mean(
            [(truth[int(n.case_id[1:])] == own).all() for own, ns in zip(truth, found, strict=True) for n in ns]
        )

    assert same_findings(by_findings) > 0.95 > 0.8 > same_findings(by_image)
    for case_id, found in zip(cases["case_id"], by_findings, strict=True):
        assert {n.case_id for n in found} <= set(cases["case_id"][train]) - {case_id}


@pytest.mark.parametrize("row", [0, 9], ids=["train", "test"])
def test_a_cases_own_report_does_not_move_its_prediction(tmp_path, row):
    cases, embeddings, _ = chest_archive()
    predictions = []
    for name, text in {"a": "The heart is enlarged. A pleural effusion.", "b": "Heart size is normal."}.items():
        cases.loc[row, "text"] = text
        predictions.append(fitted(cases, embeddings, tmp_path / name).predict(cases.iloc[[row]], embeddings[[row]]))
    assert predictions[0].equals(predictions[1])


def test_other_organs_and_missing_validation_cases_are_refused(tmp_path):
    with pytest.raises(UserError, match="chest"):
        fit_probes(*caption_archive(60), tmp_path)
    cases, embeddings, _ = chest_archive()
    with pytest.raises(UserError, match="validation"):
        fit_probes(cases.assign(split="train"), embeddings, tmp_path)
