import pytest
import torch

from likecase.training.reports import cases_at_once


@pytest.mark.parametrize(
    ("device", "lengths", "expected"),
    [("cpu", [100, 120], 4), ("cpu", [150, 250], 2), ("cpu", [1050], 1), ("cuda", [1050], 4), ("cpu", [], 4)],
)
def test_a_cpu_takes_few_long_cases_at_once(device, lengths, expected):
    assert cases_at_once(lengths, 4, torch.device(device)) == expected
