import copy

import pytest
import torch
from torch import nn

from likecase import onednn
from likecase.config.generators import Decoding
from likecase.generation.load import load_generator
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
