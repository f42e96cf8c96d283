"""Whatever fails after a training's last step, the next attempt takes no step again."""

import pkgutil
from pathlib import Path
from unittest import mock

import pytest
import torch

from likecase.core.errors import UserError
from likecase.engine.artefacts.machine import describe_machine
from likecase.engine.jobs.launch import launch
from likecase.training.step import Stepper
from tests.support.project import planned, records, run_here, write_project

# In the order in which a job comes to them.
POINTS = [
    "torch.save",
    "likecase.training.loop._validation_loss",
    "likecase.training.losses.draw_losses",
    "likecase.generation.checkpoint.save_file",
    "peft.PeftModel.save_pretrained",
    "likecase.engine.jobs.launch.sync",
    "likecase.engine.jobs.launch.describe_machine",
    "likecase.engine.artefacts.record.Record.write",
    "pathlib.Path.rename",
]


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    """Makes the fine-tune, and counts its steps."""
    folder = tmp_path_factory.mktemp("training")
    config = write_project(folder, strategies=["image-only"], regimes=["sft"], baselines=[], grounding=None)
    with planned(folder, config, ["checkpoints"]) as (run, left):
        (tune,) = (job for job in left if job.rule == "finetune_generator")
        for job in left[: left.index(tune)]:
            launch(run.planner.plan, job.folder, 1)
        with mock.patch.object(Stepper, "update", autospec=True, side_effect=Stepper.update) as steps:
            yield lambda: launch(run.planner.plan, tune.folder, 1), steps, tune.folder


def test_gpus_that_are_counted_but_unusable_stop_the_job_before_its_first_step(training, monkeypatch):
    if torch.cuda.is_available():
        pytest.skip("CUDA has to fail for real here")
    make, steps, _ = training
    before = steps.call_count
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.raises(UserError, match=r"There is a GPU, but torch .* cannot compute on it: .*CUDA=12"):
        make()
    assert steps.call_count == before
    assert describe_machine(1)["gpus"] == []


def test_no_failure_between_the_last_step_and_the_rename_repeats_a_step(training):
    make, steps, folder = training
    for point in POINTS:
        stock, failed = pkgutil.resolve_name(point), []

        def fail_once(*arguments, stock=stock, failed=failed, **options):
            if steps.call_count >= 2 and not failed:
                failed.append(True)
                raise OSError("injected")
            return stock(*arguments, **options)

        with mock.patch(point, fail_once), pytest.raises(OSError, match="injected"):
            make()
        assert steps.call_count == 2, point
    make()
    assert steps.call_count == 2
    assert Path("results", folder, "loss.csv").read_text().count("val") == 2
    assert not Path("results/scratch", folder).exists()


@pytest.mark.slow
def test_the_launcher_starts_its_own_ranks_for_a_job(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    config = write_project(tmp_path, strategies=["image-only"], regimes=["zero-shot"], baselines=[], grounding=None)
    run_here(tmp_path, config | {"compute": {"training_ranks": 2}}, ["checkpoints"])
    (aligned,) = records(tmp_path, "align_projector")
    assert aligned.notes["ranks"] == 2 and "projector.safetensors" in aligned.files
