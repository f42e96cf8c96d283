import faiss
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from likecase.cohort.leaks import LeakRule
from likecase.core.errors import UserError
from likecase.retrieval.index import build_index
from likecase.retrieval.search import Searcher
from likecase.retrieval.store import read_neighbours, write_neighbours
from tests.support.evidence import make_cases, make_embeddings, unit


def ids(neighbours):
    return [[neighbour.case_id for neighbour in found] for found in neighbours]


def brute_force(cases, embeddings, k):
    vectors = unit(embeddings.astype(np.float64))
    names, patients = list(cases.case_id), list(cases.patient_id)
    answers = []
    for patient, vector in zip(patients, vectors, strict=True):
        scores = (vectors * vector).sum(axis=1)
        ranked = sorted((-scores[row], name) for row, name in enumerate(names) if patients[row] != patient)
        answers.append([name for _, name in ranked[:k]])
    return answers


@given(seed=st.integers(0, 10**6), distinct=st.integers(1, 120), patients=st.integers(2, 60), k=st.integers(1, 8))
def test_equals_brute_force_however_many_tie_or_are_excluded(tmp_path_factory, seed, distinct, patients, k):
    rng = np.random.default_rng(seed)
    cases = make_cases(120, np.arange(120) % patients).sample(frac=1, random_state=seed)
    embeddings = make_embeddings(distinct, seed=seed)[rng.integers(distinct, size=120)]
    folder = tmp_path_factory.mktemp("index")
    build_index(cases, embeddings, folder)
    assert ids(Searcher(folder).search(cases, embeddings, k, "patient")) == brute_force(cases, embeddings, k)


def test_a_patient_who_fills_the_neighbourhood_still_gets_k(tmp_path):
    cases = make_cases(603, [0] * 600 + [1, 2, 3])
    embeddings = make_embeddings(603)
    embeddings[:600] = unit(embeddings[0] + 0.01 * embeddings[:600])
    build_index(cases, embeddings, tmp_path)
    (found,) = ids(Searcher(tmp_path).search(cases[:1], embeddings[:1], 3, "patient"))
    assert sorted(found) == list(cases.case_id[600:])
    with pytest.raises(UserError, match="only 3 of the archive's 603"):
        Searcher(tmp_path).search(cases[:1], embeddings[:1], 4, "patient")
    with pytest.raises(UserError, match="size is 603"):
        Searcher(tmp_path).search(cases[:1], embeddings[:1], 604, "patient")


@pytest.fixture
def near_ties(tmp_path):
    cases = make_cases(400, np.arange(400) // 2)
    embeddings = unit(make_embeddings(4, 512)[np.arange(400) % 4] + 1e-4 * make_embeddings(400, 512, seed=1))
    build_index(cases, embeddings, tmp_path)
    return cases, embeddings


@pytest.mark.parametrize("exclude", ["patient", "image"])
@pytest.mark.parametrize("up_to", [1, 5, 45, 1000])
def test_a_query_gets_up_to_as_many_as_the_leak_rule_leaves_it(tmp_path, exclude, up_to):
    patients = np.maximum(np.arange(50), 39)
    cases, embeddings = make_cases(50, patients), make_embeddings(50, 8)
    build_index(cases, embeddings, tmp_path)
    searcher = Searcher(tmp_path)
    for row, found in enumerate(searcher.pools(cases, embeddings, 2, exclude, up_to)):
        left = int((patients != patients[row]).sum()) if exclude == "patient" else 49
        assert [found] == searcher.search(cases[row:][:1], embeddings[row:][:1], min(max(2, up_to), left), exclude)


def test_scores_and_order_do_not_depend_on_the_batch(tmp_path, near_ties, monkeypatch):
    searcher = Searcher(tmp_path)
    whole = searcher.search(*near_ties, 3, "patient")
    monkeypatch.setattr("likecase.retrieval.search.QUERIES_AT_ONCE", 7)
    assert searcher.search(*near_ties, 3, "patient") == whole
    assert searcher.search(near_ties[0][5:6], near_ties[1][5:6], 3, "patient") == whole[5:6]


@pytest.mark.skipif(faiss.get_num_gpus() == 0, reason="needs a GPU")
def test_gpu_equals_cpu(tmp_path, near_ties):
    on_cpu = Searcher(tmp_path, use_gpu=False).search(*near_ties, 3, "patient")
    assert Searcher(tmp_path).search(*near_ties, 3, "patient") == on_cpu


@pytest.mark.parametrize("link", ["patient_id", "study_id", "group_id", "image_hash"])
def test_each_link_is_excluded_or_else_marked(tmp_path, link):
    cases = make_cases(4, text="No acute disease.")
    cases.loc[1, link] = cases.loc[0, link]
    embeddings = np.array([[1, 0], [1, 0.1], [1, 0.2], [1, 0.3]])
    build_index(cases, embeddings, tmp_path)

    (safe,) = Searcher(tmp_path).search(cases[:1], embeddings[:1], 2, "patient")
    assert [(one.case_id, one.leaked) for one in safe] == [("c000002", False), ("c000003", False)]
    assert safe[0].score == pytest.approx(1 / np.hypot(1, 0.2))

    (leaky,) = Searcher(tmp_path).search(cases[:1], embeddings[:1], 2, "image")
    assert [(one.case_id, one.leaked) for one in leaky] == [("c000001", True), ("c000002", False)]
    assert LeakRule(cases).linked(cases[:1])[0].tolist() == [0, 1]


def test_another_data_set_may_reuse_a_case_id(tmp_path):
    archive, embeddings = make_cases(3, prefix="a"), make_embeddings(3)
    build_index(archive, embeddings, tmp_path)
    queries = make_cases(3, prefix="q", case_id=list(archive.case_id))
    for exclude in ("patient", "image"):
        assert ids(Searcher(tmp_path).search(queries, embeddings, 1, exclude)) == [[name] for name in archive.case_id]


def test_a_new_image_is_kept_from_its_copies_and_their_patient_only(tmp_path):
    cases, embeddings = make_cases(4, [0, 1, 2, 0], study_id=""), make_embeddings(4)
    build_index(cases, embeddings, tmp_path)
    new = make_cases(1, [0], study_id="").assign(case_id="", patient_id="", group_id="")
    unseen, copy = (new.assign(image_hash=value) for value in ("unseen", "hash-c000000"))
    assert ids(Searcher(tmp_path).search(unseen, embeddings[:1], 3, "patient"))[0][0] == "c000000"
    assert set(ids(Searcher(tmp_path).search(copy, embeddings[:1], 2, "patient"))[0]) == {"c000001", "c000002"}


@pytest.mark.parametrize("query", [np.full((1, 16), np.nan), np.zeros((1, 16)), np.ones((1, 8))])
def test_an_unusable_query_is_refused(tmp_path, query):
    build_index(make_cases(3), make_embeddings(3), tmp_path)
    with pytest.raises(UserError, match="encoder"):
        Searcher(tmp_path).search(make_cases(1, prefix="q"), query, 1, "patient")


def test_neighbours_survive_storage(tmp_path):
    cases, embeddings = make_cases(5, [0, 0, 1, 1, 2], text=["NA", "", "é\n", "1", "1"]), make_embeddings(5)
    build_index(cases, embeddings, tmp_path)
    found = Searcher(tmp_path).search(cases, embeddings, 4, "image")
    write_neighbours(tmp_path, cases.case_id, found)
    assert read_neighbours(tmp_path) == dict(zip(cases.case_id, found, strict=True))
