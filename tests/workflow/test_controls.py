"""Controls, subgroups and the tests between a sweep's points, through a whole run."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from likecase.cohort.people import people_of
from likecase.config.load import merge
from likecase.core.errors import UserError
from likecase.drafting.controls import shuffled
from likecase.records import read_drafts
from tests.support.mixes import patients
from tests.support.project import changed, records, run_here, write_project
from tests.support.trees import write_table

TUNED = "small/sft/told"


@pytest.fixture(scope="module")
def controlled(tmp_path_factory):
    """The folder, the config, and the rules that ran when controls and subgroups were added to a finished run."""
    folder = tmp_path_factory.mktemp("controls")
    config = write_project(folder, regimes=["sft"], strategies=["told"], baselines=["constant", "copy", "consensus"])
    rows = patients(range(60), ["train", "train", "train", "val", "test"])
    write_table(folder / "clinic", [row | {"History": f"why{n}", "Age": n, "view": "PA"} for n, row in enumerate(rows)])
    clinic = {"fields": {"indication": "History"}, "attributes": {"age": "Age"}}
    told = {"prompt": "{indication} {keywords} {neighbours}"}
    config = merge(config, {"datasets": {"clinic": clinic}, "strategies": {"told": told}})
    run_here(folder, config, ["metrics"])
    config = changed(config, controls=["shuffled", "blank"], subgroups=["normal", "view", {"age": [30]}])
    return folder, config, run_here(folder, config)


def drafts(folder, system):
    return {d.case_id: d for d in read_drafts(folder / f"results/generations/mine/exclude-patient/{system}.jsonl")}


def test_a_control_trains_nothing_and_its_evidence_follows_the_image_shown(controlled):
    folder, _, ran = controlled
    assert ran.count("draft_control") == 6
    assert not {"finetune_generator", "fit_probes", "fit_grounding", "generate_drafts", "extract_features"} & set(ran)
    record = next(one for one in records(folder, "draft_control") if one.settings["control"] == "shuffled")
    shown = pd.read_parquet(folder / "results" / record.folder / "shown.parquet").set_index("case_id")["shown"]
    for system in "copy", "consensus", TUNED:
        own, control = drafts(folder, system), drafts(folder, f"{system}+shuffled")
        for case_id, draft in control.items():
            mine, donor = own[case_id], own[shown[case_id]]
            assert [n.case_id for n in draft.neighbours] == [n.case_id for n in donor.neighbours]
            assert draft.concepts == donor.concepts and (system == TUNED or draft.text == donor.text)
            assert (draft.fields, draft.reference, draft.image_hash) == (mine.fields, mine.reference, mine.image_hash)
    assert len({draft.text for draft in drafts(folder, "copy+blank").values()}) == 1


def test_the_table_pairs_each_system_with_its_controls_and_has_the_subgroups(controlled):
    tables = controlled[0] / "results/metrics/mine"
    contrasts = pd.read_csv(tables / "contrasts.csv").query("metric == 'rouge-l'")
    pairs = set(zip(contrasts["system"], contrasts["baseline"], strict=True))
    assert {
        (name, f"{name}+{kind}") for name in ("copy", "consensus", TUNED) for kind in ("shuffled", "blank")
    } <= pairs
    shares = pd.read_csv(tables.with_suffix(".csv")).query("metric == 'unsupported-share'")
    assert set(shares["system"]) == {"constant", "copy", "consensus", TUNED}
    assert "shuffled" in tables.with_suffix(".md").read_text()
    sizes = pd.read_csv(tables / "subgroups.csv").groupby(["subgroup", "level"])["n"].first()
    assert (
        sizes["age"].to_dict() == {"under 30": 6, "30 or over": 6}
        and sizes["view", "PA"] == sizes["normal"].sum() == 12
    )


def test_a_sweep_tests_its_points(controlled):
    folder, config, _ = controlled
    swept = changed(config, controls=[], generators=[], sweep={"retrieval.rank": ["image", "findings"]})
    run_here(folder, swept | {"experiments": {"swept": swept["experiments"]["mine"]}}, ["metrics"])
    tests = pd.read_csv(folder / "results/metrics/swept/contrasts.csv").set_index(["system", "baseline", "metric"])
    assert tests.loc[("retrieval.rank=findings/constant", "retrieval.rank=image/constant", "rouge-l"), "same_drafts"]
    assert set(pd.read_csv(folder / "results/metrics/swept/subgroups.csv")["retrieval.rank"]) == {"image", "findings"}


def test_under_the_papers_leak_rule_a_control_gets_neither_its_own_report_nor_the_one_shown(controlled):
    folder, config, _ = controlled
    loose = {"generators": [], "queries": "all", "baselines": ["copy"], "retrieval": {"exclude": "image"}}
    experiment = changed(config, grounding=None, subgroups=[], encoder="tower", **loose)["experiments"]["mine"]
    encoders = {"tower": config["encoders"]["tiny"]["vision"]}
    run_here(folder, config | {"encoders": encoders, "experiments": {"loose": experiment}}, ["metrics"])
    for kind in "shuffled", "blank":
        written = read_drafts(folder / f"results/generations/loose/exclude-image/copy+{kind}.jsonl")
        assert all(draft.text != draft.reference and not draft.neighbours[0].leaked for draft in written)


@given(st.lists(st.integers(0, 5), min_size=2, max_size=20), st.integers(0, 9))
def test_each_image_goes_to_one_case_of_another_group(groups, seed):
    cases = pd.DataFrame({"group_id": list(map(str, groups)), "case_id": [f"c{n}" for n in range(len(groups))]})
    cases = cases.assign(image_hash=cases["case_id"]).assign(person=people_of)
    if 2 * cases["group_id"].value_counts().max() > len(cases):
        with pytest.raises(UserError, match="Over half"):
            shuffled(cases, seed)
        return
    dealt = shuffled(cases, seed)
    assert sorted(dealt["image_hash"]) == sorted(cases["image_hash"])
    assert (dealt["shown"].map(cases.set_index("case_id")["group_id"]) != cases["group_id"]).all()
    assert all(len(person.groups) == 2 for person in dealt["person"])
