"""The strategy `findings`: the report's own observations in training, and the predicted ones at test."""

import pytest

from likecase.core.errors import UserError
from likecase.engine.jobs.job import script
from likecase.engine.jobs.launch import launch
from likecase.findings.labeler import stated_observations
from likecase.generation.evidence import gather_evidence
from likecase.records import Evidence, read_drafts
from likecase.retrieval.store import findings_of
from likecase.training.finetune import weigh_abnormal
from tests.support.archives import CAPTIONS, frame
from tests.support.project import clinic_rows, planned, records, run_here, write_project
from tests.support.trees import write_table

TOLD = {"regimes": ["sft"], "strategies": ["findings"]}
RANKED = {"retrieval": {"rank": "findings"}}


def test_the_list_has_one_order_and_no_word_for_a_normal_image():
    named = [["Pleural Effusion", "Cardiomegaly"], ["No Finding"]]
    listed = [case.fields["findings"] for case in gather_evidence(frame(["", ""]), None, None, None, named)]
    assert listed == ["cardiomegaly, pleural effusion", ""]


def test_abnormal_cases_are_repeated():
    blank = dict.fromkeys(("case_id", "group_id", "image", "image_hash"), "")
    normal, abnormal = (Evidence(**blank, reference=text) for text in ("No effusion.", "Small effusion."))
    assert weigh_abnormal([normal, abnormal], 3) == [normal, abnormal, abnormal, abnormal]


def test_training_is_told_the_truth_and_a_test_case_only_what_the_probes_predict(tmp_path, monkeypatch):
    only = {"regimes": ["sft"], "strategies": ["findings"], "baselines": [], "grounding": None}
    config, trained = write_project(tmp_path, **only), []
    namespace = script("finetune_generator")["_evidence"].__globals__
    real = namespace["finetune"]
    monkeypatch.setitem(namespace, "finetune", lambda *args, **more: trained.extend(args[2]) or real(*args, **more))
    run_here(tmp_path, config, ["generations"])
    told = [set(filter(None, case.fields["findings"].split(", "))) for case in trained]
    assert any(told) and told == [
        {n.lower() for n in stated_observations(c.reference) - {"No Finding"}} for c in trained
    ]

    drafts = read_drafts(tmp_path / "results/generations/mine/exclude-patient/small/sft/findings.jsonl")
    (record,) = records(tmp_path, "predict_findings")
    for draft, names in zip(
        drafts, findings_of(tmp_path / "results" / record.folder, (d.case_id for d in drafts)), strict=True
    ):
        assert set(draft.prompt.rstrip(".").split(": ")[1].split(", ")) == ({n.lower() for n in names} or {"none"})
    rows = [row | {"text": "Large pneumothorax."} if row["split"] == "test" else row for row in clinic_rows()]
    write_table(tmp_path / "clinic", rows)
    assert set(run_here(tmp_path, config, ["generations"])) == {"build_cohort", "collect_systems", "publish_results"}


@pytest.mark.parametrize(
    ("change", "target", "asked", "reason"),
    [
        (lambda row: {"text": CAPTIONS[0]}, "all", TOLD, "0% of the texts are about the chest"),
        (lambda row: {"text": CAPTIONS[0]}, "all", RANKED, "0% of the texts are about the chest"),
        (lambda row: {"split": row["split"].replace("val", "train")}, "checkpoints", TOLD, "it has 30 and 0"),
    ],
)
def test_an_archive_without_probes_is_refused_from_its_reports_alone(tmp_path, change, target, asked, reason):
    config = write_project(tmp_path, metrics=["bleu"], **asked)
    write_table(tmp_path / "clinic", [row | change(row) for row in clinic_rows()])
    with planned(tmp_path, config, [target]) as (run, left):
        (check,) = (job for job in left if job.rule == "check_probes")
        assert list(check.parents) == ["cohort"]
        with pytest.raises(UserError, match=f"the strategy `findings`.*{reason}"):
            launch(run.planner.plan, check.folder, threads=1)
