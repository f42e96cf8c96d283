"""Each experiment publishes the split that it uses, and another tool's drafts are scored on their own split alone."""

import pandas as pd
import pytest
import yaml

from likecase.core.errors import UserError
from likecase.records import read_drafts
from tests.support.project import call_here, changed, run_here, write_light_project
from tests.support.trees import table_rows, write_table

SEEDS = {"split_seed": [0, 3]}


@pytest.fixture
def config(tmp_path):
    config = write_light_project(tmp_path)
    write_table(
        tmp_path / "clinic", [row | {"text": f"{row['text']} Case {n}."} for n, row in enumerate(table_rows(60))]
    )
    return changed(config, metrics=["bleu"])


def published(folder):
    return pd.read_parquet(folder / "results/cohorts/clinic/cases.parquet"), pd.read_csv(
        folder / "results/splits/mine.csv"
    )


def scored(folder, point=""):
    return [
        d.case_id for d in read_drafts(folder / "results/generations/mine" / point / "exclude-patient/constant.jsonl")
    ]


def in_test(rows):
    return rows.loc[rows["split"] == "test", "case_id"].tolist()


def test_with_another_seed_the_published_cohort_and_split_are_those_that_are_scored(tmp_path, config):
    run_here(tmp_path, config, ["cohorts"])
    default = in_test(published(tmp_path)[1])
    run_here(tmp_path, changed(config, split_seed=3), ["generations"])
    assert [in_test(rows) for rows in published(tmp_path)] == [scored(tmp_path)] * 2 and scored(tmp_path) != default


def test_a_sweep_lists_each_seeds_split_and_imports_a_file_for_each(tmp_path, config):
    config = changed(config, imported={"theirs": "theirs-{split_seed}.csv"})
    run_here(tmp_path, changed(config, sweep=SEEDS | {"tokenisation": ["words", "whitespace"]}), ["cohorts"])
    cases, splits = published(tmp_path)
    assert list(splits) == ["case_id", "split", "split_seed"] and len(splits) == 2 * 60
    config = changed(config, sweep=SEEDS)
    for seed, rows in splits.groupby("split_seed"):
        pd.DataFrame({"case_id": in_test(rows), "text": "Clear."}).to_csv(tmp_path / f"theirs-{seed}.csv", index=False)
    run_here(tmp_path, config, ["metrics"])
    for seed, rows in splits.groupby("split_seed"):
        assert scored(tmp_path, f"split_seed={seed}") == in_test(rows)

    cases.assign(text="Clear.")[["case_id", "text"]].to_csv(tmp_path / "all.csv", index=False)
    alone = {key: value for key, value in config["experiments"]["mine"].items() if key != "sweep"}
    alone = changed(config | {"experiments": {"mine": alone}}, imported={"theirs": "all.csv"})
    run_here(tmp_path, alone, ["metrics"])
    with pytest.raises(UserError, match="was first scored under another split"):
        run_here(tmp_path, changed(alone, split_seed=3), ["metrics"])
    for file in ("theirs-0.csv", "all.csv"):
        with pytest.raises(UserError, match="cases that are not in the split `test` under this `split_seed`"):
            run_here(tmp_path, changed(config, imported={"theirs": file}), ["metrics"])


def test_two_configs_may_give_one_name_to_different_data_and_a_name_that_is_gone_loses_its_cohort(tmp_path, config):
    def run(file, name, dataset, **options):
        experiments = {name: config["experiments"]["mine"] | {"dataset": dataset}}
        own = {"datasets": {dataset: config["datasets"]["clinic"] | options}, "experiments": experiments}
        (tmp_path / file).write_text(yaml.safe_dump(own))
        call_here(tmp_path, "run", "metrics", "--configfile", file)
        return [
            sorted(path.stem for path in tmp_path.glob(f"results/{kind}")) for kind in ("metrics/*.csv", "cohorts/*")
        ]

    run("config.yaml", "a", "clinic")
    assert run("b.yaml", "b", "clinic", seed=3) == [["a", "b"], ["clinic"]]
    call_here(tmp_path, "audit")
    assert run("b.yaml", "b", "renamed", seed=4) == [["a", "b"], ["clinic", "renamed"]]
    assert run("config.yaml", "a", "renamed", seed=4) == [["a", "b"], ["renamed"]]


@pytest.mark.parametrize(("share", "is_refused"), [(1, True), (0.7, True), (0.2, False)])
def test_drafts_that_are_their_own_references_are_refused(tmp_path, config, share, is_refused):
    run_here(tmp_path, config, ["cohorts"])
    cases = published(tmp_path)[0].query("split == 'test'").reset_index()
    cases["text"] = cases["text"].str.upper().where(cases.index < share * len(cases), "Clear.")
    cases.to_csv(tmp_path / "theirs.csv", index=False)
    config = changed(config, imported={"theirs": "theirs.csv"})
    if is_refused:
        with pytest.raises(UserError, match=r"theirs\.csv are their own references"):
            run_here(tmp_path, config, ["metrics"])
    else:
        assert "score_systems" in run_here(tmp_path, config, ["metrics"])
