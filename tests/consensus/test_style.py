import numpy as np

from likecase.consensus.style import StyleIndex, fit_style
from likecase.retrieval.ranking import FindingsSearcher, index_by_findings
from likecase.retrieval.search import Searcher
from tests.support.archives import chest_archive

TEMPLATES = ["Bony structures are intact.", "No acute osseous abnormality."]


def search(folder, cases, embeddings):
    index = StyleIndex(folder)
    rows = index.signatures(cases, embeddings, index.probes.predict(cases, embeddings))
    return Searcher(index.folder).search(cases, rows, 3, "patient")


def test_neighbours_share_the_images_template_and_findings_and_never_its_patient(tmp_path):
    cases, embeddings, truth = chest_archive()
    ward = np.random.default_rng(1).integers(2, size=len(cases))
    cases = cases.assign(text=[f"{text} {TEMPLATES[one]}" for text, one in zip(cases["text"], ward, strict=True)])
    embeddings, train = np.column_stack([embeddings, ward]).astype(np.float32), (cases["split"] == "train").to_numpy()
    index_by_findings(cases, embeddings, tmp_path)
    fit_style(cases[train], embeddings[train], tmp_path)
    found = search(tmp_path, cases, embeddings)
    row_of = {case_id: row for row, case_id in enumerate(cases["case_id"])}
    rows = np.array([[row_of[neighbour.case_id] for neighbour in neighbours] for neighbours in found])
    assert (ward[rows] == ward[:, None]).mean() > 0.95
    assert (truth[rows] == truth[:, None]).mean() > 0.95
    assert train[rows].all()
    assert (rows != np.arange(len(cases))[:, None]).all()


def test_an_archive_without_stock_sentences_is_searched_by_findings(tmp_path):
    cases, embeddings, _ = chest_archive(60)
    cases = cases.assign(text=[f"No effusion on day {day}" for day in range(len(cases))])
    train = (cases["split"] == "train").to_numpy()
    index_by_findings(cases, embeddings, tmp_path)
    fit_style(cases[train], embeddings[train], tmp_path)
    assert search(tmp_path, cases, embeddings) == FindingsSearcher(tmp_path).search(cases, embeddings, 3, "patient")
