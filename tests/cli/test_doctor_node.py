"""The doctor's checks on a compute node, where they should fail. tests/workflow/test_slurm.py runs them in a job."""

import platform
import sys

import pytest
import torch

from likecase.cli.doctor import node
from likecase.engine.artefacts.locks import take_results


def findings(folder, host="login1", python=""):
    return {subject: (status, detail) for status, subject, detail in node.check_node(folder, host, 1, python)}


def test_a_lock_must_hold_on_another_node(tmp_path):
    lock = take_results(tmp_path)
    assert findings(tmp_path)["lock across nodes"][0] == "ok"
    assert findings(tmp_path, platform.node())["lock across nodes"][0] == "note"
    # To the job, a lock that only the other node knows of looks like none.
    lock.release()
    status, detail = findings(tmp_path)["lock across nodes"]
    assert status == "lacks" and "mounted with `flock`" in detail
    assert "does not see" in findings(tmp_path / "unshared")["lock across nodes"][1]


def test_wrong_attention_is_found_and_stops_no_other_check(tmp_path, monkeypatch):
    right = torch.nn.functional.scaled_dot_product_attention

    def unmasked_in_bfloat16(*inputs, is_causal):
        return right(*inputs, is_causal=inputs[0].dtype != torch.bfloat16)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", unmasked_in_bfloat16)
    found = findings(tmp_path)
    assert found["bfloat16 attention"][0] == "lacks" and "gpu_model" in found["bfloat16 attention"][1]
    assert found["FAISS"][0] == "ok"


@pytest.mark.parametrize(
    ("script", "status", "words"),
    [
        ("echo \"tensor([2.], device='cuda:0')\"", "ok", "get the GPU"),
        ('echo "tensor([2.])"', "lacks", "would take the CPU"),
        ("echo 'RuntimeError: no kernel image' >&2; exit 1", "lacks", "no kernel image"),
    ],
)
def test_the_clinical_environment_must_reach_the_gpu_that_the_job_has(tmp_path, monkeypatch, script, status, words):
    (python := tmp_path / "python").write_text(f"#!/bin/sh\n{script}\n")
    python.chmod(0o755)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    found = findings(tmp_path, python=str(python))["clinical environment's device"]
    assert found[0] == status and words in found[1]


def test_a_real_python_names_its_device(tmp_path):
    found = findings(tmp_path, python=sys.executable)["clinical environment's device"]
    assert found[0] == ("ok" if torch.cuda.is_available() else "note")
