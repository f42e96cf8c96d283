"""A wrong name in a rule's strings is refused as the Snakefile loads."""

from dataclasses import replace

import pytest

from likecase.config.load import layered, resolve
from likecase.core.errors import UserError
from likecase.engine.artefacts.record import Record
from likecase.engine.jobs.job import Job
from likecase.engine.planning.scope import Scope
from likecase.engine.planning.sources import Sources
from likecase.engine.planning.spelling import check_spelling
from likecase.engine.planning.stages import made_by
from tests.support.project import stages


@pytest.mark.parametrize(
    ("change", "wrong", "right"),
    [
        ({"inputs": {"x": made_by("fit_probes or bild_index", "faiss")}}, "rule `bild_index`", "build_index"),
        ({"inputs": {"x": made_by("build_index", "fais")}}, "build_index called `fais`", "faiss"),
        ({"inputs": {"x": made_by("build_cohort", "cases", part="notext")}}, "part `notext`", "no-text"),
        ({"inputs": {"x": made_by("build_cohort", "cases", part="all {feld}")}}, "`feld`", "field"),
        ({"inputs": {"x": made_by("build_index", of="archive.encoders.towr")}}, "`towr`", "tower"),
        ({"inputs": {"x": made_by("build_index", when="strategy.uses_concept")}}, "`uses_concept`", "uses_concepts"),
        ({"settings": ["k=retrieval.kk"]}, "`kk`", "k"),
        ({"settings": ["**declard"]}, "`declard`", "declared"),
        ({"context": ["size=config.compute.embeding_batch"]}, "`embeding_batch`", "embedding_batch"),
        ({"only_if": "generator.needs_aligment"}, "`needs_aligment`", "needs_alignment"),
        ({"shards": "config.compute.embedding_shard"}, "`embedding_shard`", "embedding_shards"),
        ({"name": "{dataset}.{encoder_lable}"}, "`encoder_lable`", "encoder_label"),
        ({"script": "find_neighbors"}, "script `find_neighbors`", "find_neighbours"),
    ],
)
def test_it_is_named_with_its_rule_and_the_nearest_spelling(change, wrong, right):
    with pytest.raises(UserError, match=rf"rule find_neighbours, there is no .*{wrong}\. Did you mean `{right}`"):
        check_spelling(stages() | {"find_neighbours": replace(stages()["find_neighbours"], **change)})


@pytest.mark.parametrize(
    ("rule", "change", "message"),
    [
        ("build_index", {"inputs": {"x": made_by("fit_probes", of="system")}}, "no scope `system`. .* `systems`"),
        ("build_index", {"settings": "seed"}, "each take a list"),
        ("build_index", {"outputs": {"faiss": "results/metrics/{name}-{fingerprint}/x"}}, "KIND is none of"),
        ("build_index", {"outputs": {"faiss": "results/own/{dataset}-{fingerprint}/x"}}, "KIND/.name.-"),
        ("publish_page", {"name": "metrics/{experiment}"}, "no other rule publishes to"),
    ],
)
def test_a_rule_of_the_wrong_shape_is_refused(rule, change, message):
    with pytest.raises(UserError, match=message):
        check_spelling(stages() | {rule: replace(stages()[rule], **change)})


def test_a_script_that_misspells_an_input_does_not_get_an_empty_one(tmp_path):
    job = Job(Record(rule="mine", name="", settings={}, parents={}), tmp_path, input_names=["system"])
    assert job.parents("system") == {}
    with pytest.raises(UserError, match="no input `systems`"):
        job.parents("systems")


def test_lambda_is_a_key_and_lambdas_is_another():
    config = resolve(layered("paper-splice", []) | {"datasets": {"mimic": {"format": "mimic", "phantoms": 9}}})
    scope = Scope(config, Sources()).experiments["paper-splice"]
    assert (scope.get("concepts.lambda"), scope.get("ablation.lambdas")[-1]) == (0.05, 0.5)
