import os
from collections import OrderedDict

import pytest
import torch
from torch.testing import assert_close

from likecase.core.errors import UserError
from likecase.models.strict_loading import read_state


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.fixture(params=[True, False], ids=["zip", "before-1.6"])
def saved(request, tmp_path):
    def save(value):
        torch.save(value, tmp_path / "weights", _use_new_zipfile_serialization=request.param)
        return tmp_path / "weights"

    return save


def test_views_and_types_come_back_as_saved(saved):
    whole = torch.arange(24.0).reshape(4, 6)
    state = torch.nn.BatchNorm1d(2).state_dict()
    state |= OrderedDict(turned=whole.T, part=whole[1:, ::2], half=whole.half(), wide=torch.arange(3).expand(2, -1))
    state |= OrderedDict(empty=torch.ones(0, 3), mask=whole > 5, parameter=torch.nn.Parameter(whole.bfloat16()))
    assert_close(read_state(saved(state)), dict(state), rtol=0, atol=0)
    assert_close(read_state(saved({"model": state, "step": torch.ones(2)}), "model"), dict(state), rtol=0, atol=0)


def test_a_call_in_the_file_is_refused_and_not_made(saved, tmp_path):
    with pytest.raises(UserError, match="mkdir"):
        read_state(saved({"model": {"a": torch.ones(1)}, "config": MakesAFolder(tmp_path / "made")}), "model")
    assert not (tmp_path / "made").exists()


def test_weights_at_the_wrong_depth_are_named(saved):
    with pytest.raises(UserError, match="`model`"):
        read_state(saved({"a": torch.ones(1)}), "model")
    with pytest.raises(UserError, match="plain state dict"):
        read_state(saved({"model": {"a": torch.ones(1)}}))


def test_a_file_cut_anywhere_is_refused(saved):
    path = saved({"a": torch.ones(3), "b": torch.ones(2)})
    content = path.read_bytes()
    for length in range(0, len(content), 13):
        path.write_bytes(content[:length])
        with pytest.raises(UserError, match="copied whole"):
            read_state(path)
