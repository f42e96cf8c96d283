"""At a tiny size, each benchmark finds that its two sides agree, and notices when the product's side is made wrong."""

import json
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from benchmarks.speed import generate, gpu, gpu_cost, roofline
from benchmarks.speed.timing import Timed, in_turns, versus, worst
from likecase.config.generators import Decoding
from likecase.config.load import built_in_strategy
from likecase.core.errors import UserError
from likecase.engine.progress.cost import RATES
from likecase.generation.kv_cache import KVCache
from likecase.training import reports
from likecase.training.report_loss import ReportLoss
from tests.support.tiny_generators import tiny_chat


def test_the_drafts_agree_until_our_decoder_is_wrong(tmp_path, monkeypatch):
    monkeypatch.delenv("LIKECASE_TEST_DATA", raising=False)
    run = partial(generate.run, tiny_chat(tmp_path)["weights"], 4, new_tokens=6, alone=2)
    assert json.loads(json.dumps(run()))["agrees"] is True

    def without_positions(*arguments, sound=KVCache.inputs):
        inputs = sound(*arguments)
        return inputs | {"position_ids": 0 * inputs["position_ids"]}

    monkeypatch.setattr(KVCache, "inputs", without_positions)
    assert run()["agrees"] is False


def test_the_cost_model_counts_what_is_known_and_extrapolates_exactly():
    shape = replace(gpu.LLAVA_MED, tower=gpu.LLAVA_MED.tower | {"num_hidden_layers": 1})
    two, three, five = (roofline.trace(shape, layers, [([1001, 501], 49, 1)])[0] for layers in (2, 3, 5))
    assert five == pytest.approx(two + 3 * (three - two), rel=1e-3)
    # One layer: its frozen weights twice, its adapter three times, and seven products over half of each square.
    frozen, adapter = 4096 * (2 * 4096 + 2 * 1024 + 3 * 14336), 64 * (38912 + 43008)
    flops = 1500 * (4 * frozen + 6 * adapter) + 7 * 4096 * (1000**2 + 500**2)
    assert (three - two)[roofline.COSTS.index("flops")] == flops


@pytest.mark.slow
def test_paper_mimic_is_modelled_within_its_budget_and_the_dry_run_uses_that_rate():
    report = json.loads(json.dumps(gpu_cost.run(sampled=200)))
    assert report["agrees"] and report["fits_40_gb"] and report["a100_80_hours"] <= 135
    assert report["cards"]["A100-40"]["peak_gib"] < 37 < report["cards"]["A100-80"]["peak_gib"]
    assert RATES["finetune_generator"][1] == pytest.approx(report["cards"]["A100-80"]["gpu_seconds_a_case"], rel=0.03)


def test_the_full_shape_is_llava_meds(tmp_path):
    generator = gpu.build(gpu.LLAVA_MED, torch.device("meta"), torch.bfloat16)
    assert generator.model.num_parameters() == 7_241_732_096
    assert generator.vision.tokens == 576
    cases = gpu.draw_cases(gpu.LLAVA_MED, tmp_path)
    lengths = reports.report_examples(
        ReportLoss(generator), cases, built_in_strategy("cemrag"), Decoding(), None
    ).lengths
    assert np.mean(lengths) == pytest.approx(1050, rel=0.02)


def test_the_full_shape_is_refused_without_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(UserError, match="no GPU"):
        gpu.run()


def test_ways_take_turns_and_the_worst_median_is_reported():
    clock = iter([1, 8, 50, 6, 2, 10])
    ours, baseline = in_turns({"ours": str, "baseline": str}, 3, lambda way: Timed(way(), next(clock), 1)).values()
    report = worst({"good": versus(ours, baseline._replace(wall=80), True), "bad": versus(ours, baseline, False)})
    assert (report["ratio"], report["agrees"], report["good"]["ratio"]) == (4, False, 40)


@pytest.mark.parametrize("flags", [["tower", "--threads", "0"], ["tower", "--size", "demo"], ["nothing"]])
def test_a_wrong_command_is_refused(flags, request):
    command = [sys.executable, request.config.rootpath / "benchmarks/run.py", *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and "Traceback" not in done.stderr
