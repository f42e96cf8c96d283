import copy
import subprocess
import sys

import pytest
import torch
from torch import nn

from likecase.config.generators import Decoding
from likecase.generation.load import load_generator
from likecase.models import onednn
from tests.support.finetune_job import run
from tests.support.generator_zoo import cases, drafts_of, spec_of


@pytest.mark.parametrize("pack", [False, True])
@pytest.mark.parametrize("trained", [False, True])
@pytest.mark.parametrize("shape", [(1, 300), (2, 7, 300), (0, 300)])
def test_values_and_gradients_equal_torchs_own(pack, trained, shape):
    torch.manual_seed(0)
    plain = nn.Sequential(nn.Linear(300, 400), nn.ReLU(inplace=True), nn.Linear(400, 300, bias=False))
    fast = copy.deepcopy(plain.requires_grad_(trained))
    onednn.use_onednn(fast, pack)
    strided = torch.randn(shape[::-1]).permute(*reversed(range(len(shape))))
    results = []
    for model in (plain, fast):
        inputs = strided.clone().requires_grad_()
        model(inputs).sum().backward()
        results.append([model(strided), inputs.grad, [p.grad for p in model.parameters()], model.state_dict()])
    torch.testing.assert_close(*results)


def test_a_generator_trains_and_drafts_the_same(tmp_path, monkeypatch):
    results = []
    for smallest in (10**9, 1):
        monkeypatch.setattr(onednn, "SMALLEST_WEIGHT", smallest)
        out = run(spec_of("smolvlm"), cases(12), tmp_path / str(smallest))
        generator = load_generator(spec_of("smolvlm"), out, "cpu")
        results.append(drafts_of(generator, cases(3), "cemrag", Decoding(max_new_tokens=8)))
    assert results[0] == results[1]


def test_a_gradient_summed_over_a_vocabulary_keeps_its_precision():
    torch.manual_seed(0)
    head = nn.Linear(64, 49_152, bias=False).requires_grad_(False)
    onednn.use_onednn(head)
    states = torch.randn(8, 64, requires_grad=True)
    # As from a cross-entropy: one large term, and then many that are tiny beside it.
    gradient = torch.full((8, 49_152), 1e-7).index_fill(1, torch.tensor([0]), -1)
    head.weight.abs_()
    head(states).backward(gradient)
    exact = gradient.double() @ head.weight.double()
    assert (states.grad - exact).norm() / exact.norm() < 1e-5


GROWTH = """
import psutil, torch
from likecase.models import onednn
onednn.keep_few_kernels()
onednn.use_onednn(layer := torch.nn.Linear(576, 576).requires_grad_(False))
for rows in range(500, 100, -1):
    layer(torch.ones(rows, 576))
    if rows in (420, 101):
        print(psutil.Process().memory_info().rss / 1e6)
"""


@pytest.mark.slow
def test_memory_does_not_grow_with_the_shapes_that_a_training_meets():
    early, late = map(float, subprocess.check_output([sys.executable, "-c", GROWTH]).split())
    assert late - early < 20
