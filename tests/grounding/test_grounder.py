import numpy as np
import pandas as pd
import pytest

from likecase.baselines.consensus.notices import DISAGREE, NOTICES
from likecase.baselines.random import draft_random
from likecase.cohort.folds import UNSEEN
from likecase.config.grounding import Grounding
from likecase.core.errors import UserError
from likecase.drafting.queries import image_queries
from likecase.findings.labeler import label_findings
from likecase.grounding.confidence import agreement, calibrated, fit_calibration
from likecase.grounding.fit import fit_grounding
from likecase.grounding.grounder import Grounder
from likecase.grounding.novelty import Novelty, fit_novelty
from likecase.grounding.risk import risk_coverage, write_risk_coverage
from likecase.records import Draft, read_drafts, write_drafts
from likecase.retrieval.index import build_index
from likecase.retrieval.ranking import index_by_findings
from likecase.retrieval.search import find_neighbours
from likecase.text.sentences import split_sentences
from tests.support.archives import caption_archive, chest_archive, frame


def fit(cases, embeddings, out, settings, whole=False):
    (out / "index").mkdir()
    (build_index if whole else index_by_findings)(cases, embeddings, out / "index")
    fit_grounding(cases, embeddings, out / "index", out, settings, whole=whole)


@pytest.fixture(scope="module")
def chest(tmp_path_factory):
    cases, embeddings, truth = chest_archive()
    folder = tmp_path_factory.mktemp("grounding")
    fit(cases, embeddings, folder, Grounding(pool=32))
    test = (cases["split"] == "test").to_numpy()
    return Grounder(folder), cases[test], embeddings[test], truth[test], folder


def drafted(grounder, queries, embeddings):
    return grounder.check(grounder.consensus(queries, embeddings), queries, embeddings, [[]] * len(queries))


def test_consensus_states_the_findings_with_a_source_for_every_sentence(chest, tmp_path):
    grounder, queries, embeddings, truth, _ = chest
    drafts = drafted(grounder, queries, embeddings)
    labels = label_findings([draft.text for draft in drafts])[["Cardiomegaly", "Pleural Effusion"]]
    assert ((labels == 1).to_numpy() == truth).mean() >= 0.95
    for draft in drafts:
        assert " ".join(support.sentence for support in draft.support) == draft.text
        assert all(support.sources[0].sentence == support.sentence for support in draft.support)
    write_drafts(tmp_path / "drafts.jsonl", drafts)
    assert read_drafts(tmp_path / "drafts.jsonl") == drafts


def test_test_cases_move_nothing_that_is_fitted(chest, tmp_path):
    cases, embeddings, _ = chest_archive()
    test = (cases["split"] == "test").to_numpy()
    cases.loc[test, "text"], embeddings[test] = "A large pneumothorax.", 1
    fit(cases, embeddings, tmp_path, Grounding(pool=32))
    assert drafted(Grounder(tmp_path), *chest[1:3]) == drafted(*chest[:3])


def test_a_new_image_gets_the_workflows_draft_and_a_strange_one_no_confidence(chest):
    grounder, queries, embeddings, _, _ = chest
    strange = -embeddings[0]
    alike, unlike = drafted(grounder, image_queries(["a.png", "b.png"], ["a", "b"]), np.stack([embeddings[0], strange]))
    first = drafted(grounder, queries, embeddings)[0]
    assert (alike.text, alike.confidence, alike.unlike_archive) == (first.text, first.confidence, False)
    assert (unlike.confidence, unlike.unlike_archive) == (0, True)


def test_a_random_report_is_not_its_own_evidence_and_earns_less_confidence(chest):
    grounder, queries, embeddings, _, _ = chest
    random = draft_random(queries, chest_archive()[0], 0)
    checked = grounder.check(random, queries, embeddings, [[]] * len(queries))
    assert all(support.flagged for draft in checked for support in draft.support)
    consensus = drafted(grounder, queries, embeddings)
    assert np.mean([d.confidence for d in checked]) < np.mean([d.confidence for d in consensus]) - 0.2


def test_another_encoders_embeddings_are_refused(chest):
    with pytest.raises(UserError, match="same encoder"):
        chest[0].consensus(chest[1], chest[2][:, :5])


@pytest.mark.parametrize("archive", [caption_archive, lambda: chest_archive(40)[:2]], ids=["captions", "chest"])
def test_where_the_whole_data_set_is_queried_a_cases_own_text_does_not_reach_its_draft(tmp_path, archive):
    cases, embeddings = archive()
    drafts = []
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        fit(cases, embeddings, tmp_path / name, Grounding(), whole=True)
        drafts.append(drafted(Grounder(tmp_path / name), cases[:1], embeddings[:1])[0])
        cases.loc[0, "text"] = "Renal oncocytoma and a pneumothorax"
    assert DISAGREE not in drafts[0].text
    assert (drafts[0].text, drafts[0].support) == (drafts[1].text, drafts[1].support)
    assert "c0000" not in [neighbour.case_id for neighbour in drafts[0].neighbours]


def test_panels_of_one_figure_count_as_one_opinion(tmp_path):
    cases = frame(["Seminoma", "Seminoma", "Melanoma", "Lymphoma", "Lipoma", "Myxoma"])
    cases.loc[1, ["patient_id", "group_id"]] = "c0000"
    embeddings = np.array([[1, 0.1 * row] for row in range(6)])
    fit(cases, embeddings, tmp_path, Grounding())
    query = image_queries(["a.png"], ["a"])
    assert [n.text for n in find_neighbours(tmp_path, query, embeddings[:1], 2, "patient")[0]] == ["Seminoma"] * 2
    assert Grounder(tmp_path).consensus(query, embeddings[:1])[0].text.startswith(DISAGREE)


def test_a_tiny_archive_is_refused(tmp_path):
    with pytest.raises(UserError, match="at least 5 patients"):
        fit(*caption_archive(4), tmp_path, Grounding())


def test_the_share_of_alike_images_that_is_flagged_is_about_as_asked(tmp_path):
    embeddings = np.random.default_rng(0).normal(1, 0.2, (3000, 16))
    fit_novelty(frame([""] * 1000), embeddings[:1000], 0.05, tmp_path)
    assert 0.03 < Novelty(tmp_path).unlike(embeddings[1000:], np.full(2000, UNSEEN)).mean() < 0.07


def test_calibration_recovers_the_mean_score_and_never_falls():
    agreements = np.repeat([0.2, 0.8], 500)
    calibration = fit_calibration(agreements, np.repeat([0.1, 0.6], 500))
    assert [calibrated(value, calibration) for value in (0.2, 0.8)] == pytest.approx([0.1, 0.6], abs=0.01)
    assert fit_calibration(agreements, np.repeat([0.6, 0.1], 500))[0] == 0


def test_risk_by_coverage(tmp_path):
    blank = dict.fromkeys(("case_id", "group_id", "image", "image_hash"), "")
    drafts = [
        Draft(**blank, system="$a_{$", reference="Edema.", text=text, confidence=confidence)
        for text, confidence in [("Fracture.", 0.1), ("Edema.", 0.9), ("Edema.", 0.5), ("Fracture.", 0.5)]
    ]
    assert risk_coverage(drafts, chest=True)["risk"].tolist() == pytest.approx([0, 1 / 4, 1 / 3, 1 / 2], abs=1e-6)
    write_risk_coverage([drafts], True, tmp_path)
    assert pd.read_csv(tmp_path / "risk_coverage.csv")["coverage"].tolist() == [0.25, 0.5, 0.75, 1]
    assert (tmp_path / "risk_coverage.png").stat().st_size > 0


def test_in_a_small_archive_only_the_nearest_cases_vouch_for_a_draft():
    neighbours = ["Large left pleural effusion."] * 6 + ["The lungs are clear."] * 90
    assert agreement("The lungs are clear.", neighbours, chest=True, archive_size=96) == 0
    assert agreement("Left pleural effusion.", neighbours, chest=True, archive_size=96) == 1


def test_a_german_archive_gets_shared_sentences_and_no_confidence(tmp_path):
    cases, embeddings, _ = chest_archive()
    texts = [
        "Herz normal groß. Kein Pleuraerguss. Kein Pneumothorax.",
        "Kein Nachweis eines Pneumothorax. Lunge frei.",
        "Ausgedehnter Pneumothorax rechts mit Mediastinalverlagerung. Herz normal groß.",
    ]
    cases = cases.assign(text=[texts[row % 3] for row in range(len(cases))])
    fit(cases, embeddings, tmp_path, Grounding(), whole=True)
    grounder = Grounder(tmp_path)
    assert not grounder.fitted.chest
    for draft in drafted(grounder, cases[:20], embeddings[:20]):
        assert (draft.confidence, draft.support) == (None, None)
        for sentence in set(split_sentences(draft.text)) - NOTICES:
            assert 2 * sum(sentence in neighbour.text for neighbour in draft.neighbours) > len(draft.neighbours)
