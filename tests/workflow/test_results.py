"""The files that users rely on, after a whole run."""

import json

import h5py
import numpy as np
import pandas as pd
import pytest

from likecase.core.errors import UserError
from tests.support.project import changed, planned, records, run_here, write_project

SYSTEMS = ["constant", "random", "copy", "consensus"] + [
    f"small/{regime}/{strategy}" for regime in ("zero-shot", "sft") for strategy in ("image-only", "cemrag")
]


def generations(folder, experiment="mine"):
    files = sorted((folder / "results/generations" / experiment).rglob("*.jsonl"))
    return pd.DataFrame([json.loads(line) for file in files for line in file.read_text().splitlines()])


def test_the_cohort_embeddings_and_concepts_are_where_the_docs_say(project):
    results = project[0] / "results"
    cases = pd.read_parquet(results / "cohorts/clinic/cases.parquet")
    assert cases["split"].value_counts().to_dict() == {"train": 40, "val": 20, "test": 20}
    assert "007" in set(cases["patient_id"])
    embeddings, concepts = list(results.glob("embeddings/**/*.h5")), list(results.glob("concepts/**/*.h5"))
    assert embeddings and concepts
    for path in embeddings:
        with h5py.File(path) as file:
            assert list(file["case_id"].asstr()) == cases["case_id"].tolist()
            assert np.allclose(np.linalg.norm(file["embedding"], axis=1), 1, atol=1e-5)
    with h5py.File(concepts[0]) as file:
        assert {"case_id", "concept", "coefficient", "dictionary", "image_mean"} <= set(file)
        assert file.attrs["lambda"] == 0.05


def test_every_system_is_scored_on_the_same_test_cases_with_an_interval(project):
    metrics = pd.read_csv(project[0] / "results/metrics/mine.csv")
    rouge = metrics[metrics["metric"] == "rouge-l"]
    assert rouge["system"].tolist() == SYSTEMS
    assert set(rouge["n"]) == {20}
    assert rouge["value"].between(rouge["ci_low"], rouge["ci_high"]).all()


def test_prompts_hold_their_evidence_and_no_neighbour_is_the_own_patient(project):
    cases = pd.read_parquet(project[0] / "results/cohorts/clinic/cases.parquet").set_index("case_id")
    drafts = generations(project[0])
    assert set(drafts["system"]) == set(SYSTEMS)
    for draft in drafts[drafts["system"].str.endswith("cemrag")].itertuples():
        assert draft.reference == cases.loc[draft.case_id, "text"]
        assert len(draft.neighbours) == 3
        assert all(concept in draft.prompt for concept in draft.concepts)
        for neighbour in draft.neighbours:
            assert cases.loc[neighbour["case_id"], "split"] == "train"
            assert cases.loc[neighbour["case_id"], "text"].rstrip(".") in draft.prompt


def test_training_prompts_obey_the_leak_rule(project):
    folder = project[0] / "results"
    patient = pd.read_parquet(folder / "cohorts/clinic/cases.parquet").set_index("case_id")["patient_id"]
    (tuned,) = [r for r in records(project[0], "finetune_generator") if ".cemrag" in r.name]
    pairs = pd.read_parquet(folder / tuned.parents["neighbours:train"].folder / "neighbours.parquet")
    assert len(pairs) == 8 * 3
    assert (pairs["case_id"].map(patient) != pairs["neighbour_id"].map(patient)).all()


def test_records_say_what_made_an_artefact(project):
    (record,) = records(project[0], "align_projector")
    assert record.settings["alignment"]["seed"] == 0
    assert "training/generator.py" in record.code
    assert "torch" in record.machine["packages"]
    assert record.peak_memory_mb > 0
    assert (project[0] / "results/runs" / record.run / "config.yaml").exists()


def test_results_do_not_depend_on_shards_or_batches(project, tmp_path):
    config = write_project(tmp_path, regimes=["zero-shot"], strategies=["cemrag"])
    config["compute"] = {"embedding_shards": 3, "embedding_batch": 7, "generation_shards": 3, "generation_batch": 2}
    assert run_here(tmp_path, config, ["generations"]).count("generate_drafts") == 3
    ours, whole = ({r.content for r in records(folder, "gather_embeddings")} for folder in (tmp_path, project[0]))
    assert ours <= whole
    texts = [
        generations(f).query("system == 'small/zero-shot/cemrag'")["text"].tolist() for f in (tmp_path, project[0])
    ]
    assert texts[0] == texts[1]


def test_an_encoder_without_a_text_tower_is_paired_for_its_concepts(project):
    folder, config = project
    config = changed(config, encoder="dinov2-small")
    with planned(folder, config) as (_, left):
        (pairing,) = [job for job in left if job.rule == "pair_encoder"]
    assert pairing.name == "clinic.dinov2-minilm"


@pytest.mark.parametrize(
    ("experiment", "message"),
    [
        ({"queries": "all"}, "fitted on the very reports"),
        ({"baselines": [], "generators": []}, "nothing to score"),
        ({"generators": ["smollm2"], "strategies": ["image-only"]}, "no regime and strategy suits `smollm2`"),
        ({"contrasts": [{"system": "cpy", "baseline": "copy"}]}, "`cpy` is not among its systems"),
        ({"pinned": {"small/sft/cemrag": "results/nowhere"}}, "not a generator's finished checkpoint"),
    ],
)
def test_an_impossible_experiment_is_refused_before_anything_runs(project, experiment, message):
    with pytest.raises(UserError, match=f"experiments.mine: .*{message}"):
        run_here(project[0], changed(project[1], **experiment))
