"""A user's own prompt, retriever and drafts, swept."""

import json
import shutil

import pandas as pd
import pytest

from likecase.core.errors import UserError
from likecase.drafting.drafter import Drafter
from likecase.engine.artefacts.record import File
from likecase.provenance.audit import audit
from likecase.records import read_drafts
from likecase.records.store import read_systems
from tests.support.project import changed, dry, records, run_here, write_project
from tests.support.trees import table_rows, write_table

IDEAS = """
import json

def furthest(query, candidates):
    with open("seen.jsonl", "a") as file:
        seen = {"query": sorted(query), "of": query["case_id"], "pool": list(candidates["case_id"])}
        print(json.dumps(seen), file=file)
    return -candidates["score"]
"""
SWEEP = {"retrieval.k": [1, 2], "split_seed": [0, 1]}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ideas")
    config = write_project(
        folder,
        regimes=["zero-shot"],
        strategies=["rag", "mine"],
        baselines=["copy"],
        imported={"theirs": "theirs-{split_seed}.csv"},
        retrieval={"rank": "furthest"},
        grounding=None,
        sweep=SWEEP,
    )
    rows = [row | {"History": f"cough {number}"} for number, row in enumerate(table_rows(40, each=2))]
    write_table(folder / "clinic", rows)
    (folder / "ideas.py").write_text(IDEAS)
    config["datasets"]["clinic"]["fields"] = {"indication": "history"}
    config["strategies"] = {"mine": {"prompt": "Indication: {indication}\nSimilar reports: {neighbours}"}}
    config["retrievers"] = {"furthest": {"function": "ideas.py:furthest", "pool": 500}}
    ran = run_here(folder, config, ["cohorts"])
    for seed, cases in pd.read_csv(folder / "results/splits/mine.csv").groupby("split_seed"):
        theirs = cases[::2].query("split == 'test'")
        theirs.assign(text="Of " + theirs["case_id"]).to_csv(folder / f"theirs-{seed}.csv", index=False)
    return folder, config, ran + run_here(folder, config), pd.DataFrame(rows).set_index("image")


def drafts(project, system, point="retrieval.k=2,split_seed=1"):
    return read_drafts(project[0] / f"results/generations/mine/{point}/exclude-patient/{system}.jsonl")


def test_points_share_what_they_have_in_common(project):
    counts = {rule: project[2].count(rule) for rule in ("extract_features", "build_cohort", "rerank_neighbours")}
    assert counts == {"extract_features": 1, "build_cohort": 2, "rerank_neighbours": 4}
    assert len(read_systems(project[0] / "results/generations/mine")) == 4 * 4
    assert run_here(*project[:2]) == []


def test_a_jobs_label_names_the_swept_values_that_are_its_own(project):
    with dry(*project[:2]) as run:
        labels = {folder: run.planner.label(folder) for folder in run.planner.ancestry(run.planner.jobs_of(["all"]))}
        made = {label for folder, label in labels.items() if run.planner.plan.jobs[folder].rule != "fetch_model"}
    assert len(made) == sum(not label.startswith("fetch_model") for label in labels.values())
    assert {"score_systems mine (retrieval.k=2, split_seed=1)", "build_cohort clinic (split_seed=1)"} <= made
    shared = [label for label in made if label.startswith(("extract_features", "gather_sweep"))]
    assert len(shared) == 2 and not any("(" in label for label in shared)


def test_the_summary_is_the_mean_and_spread_over_seeds(project):
    table = pd.read_csv(project[0] / "results/metrics/mine.csv").query("system == 'copy' and metric == 'rouge-l'")
    assert table[list(SWEEP)].to_numpy().tolist() == [[1, 0], [1, 1], [2, 0], [2, 1]]
    first, second = table["value"][:2]
    summary = pd.read_csv(project[0] / "results/metrics/mine/summary.csv").set_index(
        ["retrieval.k", "system", "metric"]
    )
    found = summary.loc[1, "copy", "rouge-l"]
    assert first != second
    assert [found["mean"], found["sd"], found["seeds"]] == pytest.approx(
        [(first + second) / 2, abs(first - second) / 2**0.5, 2]
    )
    assert (project[0] / "results/metrics/mine/sweep.png").stat().st_size > 10_000
    assert "retrieval.k=2, split_seed=1" in (project[0] / "results/pages/mine/index.html").read_text()


def test_the_front_page_shows_the_sweep_and_not_its_first_point(project):
    page = (project[0] / "results/pages/index.html").read_text()
    assert "with 4 points" in page and "Browse cases" not in page and "render_page" not in project[2]


def test_the_summary_names_its_protocol_and_the_system_whose_drafts_are_missing(project):
    said = (project[0] / "results/metrics/mine.md").read_text()
    counts = [[draft.missing for draft in drafts(project, "theirs", f"retrieval.k=1,split_seed={n}")] for n in (0, 1)]
    assert "Protocol: exclude-patient; no case leaked." in said
    assert any(f"scored as wrong: up to {sum(own)} of {len(own)} in theirs." in said for own in counts)


def test_the_audit_checks_a_retrievers_neighbours_for_leaks(project, tmp_path):
    results = shutil.copytree(project[0] / "results", tmp_path / "results")
    assert audit(results).faults == []
    record = records(tmp_path, "rerank_neighbours")[0]
    pairs = pd.read_parquet(path := results / record.folder / "neighbours.parquet")
    archive = pd.read_parquet(results / record.parents["index"].folder / "archive.parquet")
    pairs.loc[0, ["case_id", "neighbour_id"]] = archive["case_id"][0]
    pairs.to_parquet(path)
    record.model_copy(update={"files": {path.name: File.at(path)}}).write(path.parent)
    assert f"{record.folder}/{path.name}: 1 cases break the leak rule" in audit(results).faults


def test_a_retriever_sees_no_report_of_the_query_and_no_case_of_its_patient(project):
    patients = project[3]["patient_id"]
    for seen in map(json.loads, (project[0] / "seen.jsonl").read_text().splitlines()):
        assert seen["query"] == ["case_id", "embedding", "image", "images", "indication"]
        assert len(seen["pool"]) > 40 and patients[seen["of"]] not in set(patients[seen["pool"]])


def test_its_ranking_serves_copy_and_the_prompts(project):
    seen = [json.loads(line) for line in (project[0] / "seen.jsonl").read_text().splitlines()]
    for copy, mine in zip(drafts(project, "copy"), drafts(project, "small/zero-shot/mine"), strict=True):
        last = [one["pool"][:-3:-1] for one in seen if one["of"] == copy.case_id]
        assert [neighbour.case_id for neighbour in mine.neighbours] in last
        assert copy.text == mine.neighbours[0].text
        assert mine.prompt.startswith(f"Indication: {project[3]['History'][mine.case_id]}\nSimilar reports: 1. ")


def test_a_new_image_is_drafted_with_the_fields_that_it_is_given(project, monkeypatch):
    monkeypatch.chdir(project[0])
    stored = drafts(project, "small/zero-shot/mine")[0]
    drafter = Drafter("mine/retrieval.k=2,split_seed=1", "small/zero-shot/mine")
    assert drafter(stored.image)[0].prompt == stored.prompt
    assert drafter(stored.image, fields={"indication": "a fall"})[0].prompt.startswith("Indication: a fall\n")
    with pytest.raises(UserError, match="reads the field `age`"):
        drafter(stored.image, fields={"age": "50"})


def test_an_imported_system_has_every_case_and_the_missing_ones_are_marked(project):
    found = drafts(project, "theirs")
    assert [draft.missing for draft in found] == [draft.case_id not in project[3].index[::2] for draft in found]
    assert all(draft.text == ("" if draft.missing else f"Of {draft.case_id}") for draft in found)


def test_editing_the_retriever_reruns_its_search_and_what_reads_it(project):
    folder, config, *_ = project
    (folder / "ideas.py").write_text(IDEAS.replace("-candidates", "candidates"))
    try:
        with dry(folder, config) as run:
            needed = run.planner.ancestry(run.planner.jobs_of(["generations"]))
            pending = {run.planner.plan.jobs[job].rule for job in needed if job in run.planner.pending}
    finally:
        (folder / "ideas.py").write_text(IDEAS)
    drafting = {"draft_baseline", "generate_drafts", "gather_drafts"}
    assert pending == {"rerank_neighbours", *drafting, "collect_systems", "gather_points", "publish_results"}


def test_a_key_that_changes_nothing_is_named(project):
    folder, config, *_ = project
    config = changed(config, generators=[]) | {"run": ["idle"]}
    config["experiments"] = {"idle": config["experiments"]["mine"]}
    run_here(folder, config, ["metrics"])
    said = (folder / "results/metrics/idle.md").read_text()
    assert said.count("changes nothing") == 1 and "retrieval.k\\` changes nothing" in said
    assert len(records(folder, "extract_features")) == 1


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"sweep": {"retrieval.kk": [1]}}, "retrieval.kk: unknown key"),
        ({"sweep": {"limit": {"test": [1, 2]}}}, "Join a key's parts by dots"),
        ({"sweep": {"retrievers.furthest.pool": [5]}}, "sweep their names"),
        ({"sweep": {"retrieval.k": [1, 0]}}, "at retrieval.k=0"),
        ({"sweep": {"retrieval.k": [1, 1]}}, "different values"),
        ({"sweep": {"retrieval.k": []}}, "different values"),
        ({"sweep": {"retrieval": [{"k": 1}]}}, "holds another swept key"),
        ({"sweep": {"seed": list(range(200))}}, "over the limit"),
        ({"sweep": {"encoder": ["tiny", "tinny"]}}, "`tinny` is not among the encoders"),
        ({"retrieval": {"rank": "nearest"}}, "`nearest` is not among the retrievers"),
        ({"decoding": {"wording": {"rag": "{age} {neighbours}"}}}, "{age}, which is not among the `fields`"),
        ({"imported": {"copy": "theirs.csv"}}, "a baseline's name"),
        ({"imported": {"other": "nowhere.csv"}}, "there is no file nowhere.csv"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(project, change, said):
    with pytest.raises(UserError) as raised, dry(project[0], changed(project[1], **change)):
        pass
    assert said in str(raised.value)
