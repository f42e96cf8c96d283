"""What is out of date leaves its fixed path, and prune deletes only what nothing asks for."""

import random
import shutil

import pandas as pd
import pytest
import yaml

from likecase.config.load import merge
from likecase.core.errors import UserError
from likecase.engine.artefacts.publish import withdraw
from likecase.provenance.audit import audit
from likecase.provenance.prune import plan_pruning
from tests.support.project import (
    call_here,
    changed,
    clinic_rows,
    dry,
    records,
    run_here,
    write_light_project,
    write_project,
)
from tests.support.trees import write_table

METRICS = ["metrics"]
TUNING = {"strategies": ["image-only"], "regimes": ["sft"], "baselines": [], "grounding": None}


def save(folder, config, name="config.yaml"):
    (folder / name).write_text(yaml.safe_dump(config))
    return config


def prune(folder, experiment=None, named=()):
    pruning = plan_pruning(folder / "results", experiment, named)
    for publication in pruning.withdrawn:
        withdraw(folder / "results", publication)
    for name in pruning.folders:
        shutil.rmtree(folder / "results" / name)
    assert audit(folder / "results").faults == []
    return pruning


def holding(folder, text):
    return [path for path in folder.glob("results/**/*") if path.is_file() and text.encode() in path.read_bytes()]


def test_a_checkpoint_goes_only_when_it_is_named_and_nothing_asks_for_it(tmp_path):
    config = write_project(tmp_path, **TUNING)
    run_here(tmp_path, config, METRICS)
    (first,) = (record.folder for record in records(tmp_path, "finetune_generator"))
    slow, config = config["experiments"]["mine"], changed(config, finetuning={"learning_rate": 0.01})
    run_here(tmp_path, config, METRICS)
    asking = [
        changed(config, pinned={"small/sft/image-only": f"results/{first}"}),
        config | {"run": ["mine"], "experiments": config["experiments"] | {"slow": slow}},
    ]
    for asks in asking:
        save(tmp_path, asks)
        assert prune(tmp_path).costly == []
        with pytest.raises(UserError, match="still needs it"):
            prune(tmp_path, named=[first])
    unmounted = {"dataset": "away", "pinned": {"small/sft/image-only": f"results/{first}"}}
    away = {"datasets": {"away": {"format": "table", "path": "away.csv"}}, "experiments": {"ext": slow | unmounted}}
    save(tmp_path, merge(config, away) | {"run": ["mine"]})
    assert first not in plan_pruning(tmp_path / "results", "mine").folders
    save(tmp_path, config)
    assert [record.folder for record in prune(tmp_path).costly] == [first]
    assert first in call_here(tmp_path, "prune", f"results/{first}", "--delete").stdout
    assert not (tmp_path / "results" / first).exists()
    assert run_here(tmp_path, config, METRICS) == []


def test_another_config_with_the_same_experiment_name_keeps_its_table(tmp_path):
    one = write_light_project(tmp_path)
    write_table(tmp_path / "other", clinic_rows()[:48])
    two = changed(one | {"datasets": {"other": {"format": "table", "path": "other/cases.csv"}}}, dataset="other")
    (tmp_path / "config.yaml").rename(tmp_path / "one.yaml")
    call_here(tmp_path, "run", "metrics", "--configfile", "one.yaml")
    run_here(tmp_path, two, METRICS)
    assert prune(tmp_path).folders == []
    (tmp_path / "one.yaml").rename(tmp_path / "renamed.yaml")
    with pytest.raises(UserError, match=r"one\.yaml has run here and is gone"):
        prune(tmp_path, "mine")
    assert set(run_here(tmp_path, one, METRICS)) == {"publish_results"}


def test_a_withdrawn_patient_leaves_with_a_renamed_experiment(tmp_path):
    config = write_light_project(tmp_path)
    rows = [
        row | {"text": "Withdrawnpatient has an effusion."} if row["patient_id"] == "003" else row
        for row in clinic_rows()
    ]
    write_table(tmp_path / "clinic", rows)
    run_here(tmp_path, config)
    write_table(tmp_path / "clinic", [row for row in rows if row["patient_id"] != "003"])
    config["datasets"]["clinic"]["max_bad_images"] = 0.2
    run_here(tmp_path, save(tmp_path, config | {"experiments": {"final": config["experiments"]["mine"]}}))
    assert (
        not list(tmp_path.glob("results/*/mine*/index.html")) and not (tmp_path / "results/metrics/mine.csv").exists()
    )
    assert "mine/index.html" not in (tmp_path / "results/pages/index.html").read_text()
    assert holding(tmp_path, "Withdrawnpatient")
    prune(tmp_path)
    assert holding(tmp_path, "Withdrawnpatient") == []


def test_an_experiment_goes_with_all_that_only_it_uses(tmp_path):
    config = write_light_project(tmp_path)
    mine = config["experiments"]["mine"]
    config = save(
        tmp_path, config | {"experiments": {"mine": mine, "gone": mine | {"baselines": ["constant", "random"]}}}
    )
    run_here(tmp_path, config)
    call_here(tmp_path, "prune", "--experiment", "gone")
    assert (tmp_path / "results/metrics/gone.csv").exists()
    call_here(tmp_path, "prune", "--experiment", "gone", "--delete")
    assert [path for path in tmp_path.glob("results/**/*gone*") if not {"logs", ".locks"} & set(path.parts)] == []
    assert [record.settings["baseline"] for record in records(tmp_path, "draft_baseline")] == ["constant"]
    assert set(run_here(tmp_path, config | {"run": ["mine"]})) == {"render_index", "publish_results"}
    assert audit(tmp_path / "results").faults == []
    with pytest.raises(UserError, match="nothing of an experiment `typo`"):
        prune(tmp_path, "typo")


def test_an_old_ablation_and_old_pages_do_not_stand_beside_new_scores(tmp_path):
    config = write_project(tmp_path, generators=[], baselines=["copy"], grounding=None)
    run_here(tmp_path, config, ["all", "ablation"])
    run_here(tmp_path, config, METRICS)
    others = ["metrics/mine/ablation/tiny/ablation.csv", "pages/mine/index.html", "pages/index.html"]
    assert all((tmp_path / "results" / name).exists() for name in others)
    write_table(tmp_path / "clinic", clinic_rows()[:48])
    call_here(tmp_path, "run", "metrics")
    assert not any((tmp_path / "results" / name).exists() for name in others)
    assert set(pd.read_csv(tmp_path / "results/metrics/mine.csv")["n"]) == {12}
    assert audit(tmp_path / "results").faults == []


def test_a_run_that_stops_early_withdraws_too_and_another_configs_front_page_stays(tmp_path):
    config = write_light_project(tmp_path)
    run_here(tmp_path, config)
    run_here(tmp_path, config | {"experiments": {"other": config["experiments"]["mine"]}}, METRICS)
    assert (tmp_path / "results/pages/index.html").exists()
    write_table(tmp_path / "clinic", clinic_rows()[:48])
    call_here(tmp_path, "run", "--until", "build_cohort")
    assert [*tmp_path.glob("results/metrics/mine*"), *tmp_path.glob("results/generations/mine")] == []


def test_nothing_is_removed_while_a_config_cannot_be_read(tmp_path):
    config = write_light_project(tmp_path)
    run_here(tmp_path, config, METRICS)
    save(tmp_path, changed(config, pined={}))
    with pytest.raises(UserError, match="Cannot tell what"):
        prune(tmp_path)


def published(folder):
    paths = (*folder.glob("results/metrics/**/*.csv"), *folder.glob("results/generations/**/*.jsonl"))
    return {path.relative_to(folder): path.read_text() for path in paths}


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 4))])
def test_any_history_loses_nothing_that_is_asked_for_and_ends_as_a_fresh_run_does(tmp_path, seed):
    chance, config = random.Random(seed), write_project(tmp_path, **TUNING | {"baselines": ["constant"]})
    config["experiments"]["other"] = config["experiments"]["mine"] | {"generators": [], "baselines": ["random"]}
    settings = [
        {"seed": 1},
        {"seed": 0},
        {"baselines": ["random"]},
        {"finetuning": {"lora_rank": 1}},
        {"finetuning": {"lora_rank": 2}},
    ]
    run_here(tmp_path, save(tmp_path, config), METRICS)
    for step in chance.choices(["edit", "data", "run", "run", "pin", "prune", "prune"], k=16):
        if step == "edit":
            config = save(tmp_path, changed(config, **chance.choice(settings)) | {"run": chance.choice([[], ["mine"]])})
        elif step == "data":
            write_table(tmp_path / "clinic", clinic_rows()[chance.choice([0, 2]) :])
        elif step == "run":
            run_here(tmp_path, config, [chance.choice(["metrics", "checkpoints", "all"])])
        elif step == "pin":
            pin = chance.choice(sorted(records(tmp_path, "finetune_generator"), key=lambda record: record.started))
            config = save(tmp_path, changed(config, pinned={"small/sft/image-only": f"results/{pin.folder}"}))
        else:
            checkpoints, before = records(tmp_path, "finetune_generator"), still_to_make(tmp_path, config)
            prune(tmp_path)
            assert still_to_make(tmp_path, config) == before
            assert records(tmp_path, "finetune_generator") == checkpoints

    config["experiments"]["mine"].pop("pinned", None)
    run_here(tmp_path, config | {"run": []}, METRICS)
    after_history = published(tmp_path)
    shutil.rmtree(tmp_path / "results")
    run_here(tmp_path, config | {"run": []}, METRICS)
    assert after_history == published(tmp_path)


def still_to_make(folder, config):
    with dry(folder, config | {"run": []}) as run:
        return {run.planner.plan.jobs[job].recipe for job in run.planner.pending if job not in run.planner.waiting}
