"""What real sites have, and the one-node SLURM of the slow tests does not."""

import os
import shlex
from types import SimpleNamespace

import pytest
import yte
from snakemake.resources import Resource
from snakemake_executor_plugin_slurm.utils import set_gres_string

from likecase.cli.doctor.cluster import read_profile
from likecase.core.home import HOME
from likecase.engine.snakemake import slurm


def asked(flags, **resources):
    return shlex.split(flags(SimpleNamespace(resources=SimpleNamespace(get=resources.get, **resources))))


@pytest.mark.parametrize("resources", [{}, {"gpu": 4}, {"gpu": 2, "gpu_model": "a100"}, {"gres": "gpu:a100:4"}])
def test_gpus_are_asked_for_as_the_plugin_would(resources):
    assert asked(slurm.plugin.set_gres_string, **resources) == asked(set_gres_string, **resources)


def test_a_type_of_gpu_may_have_a_hyphen():
    assert asked(slurm.plugin.set_gres_string, gpu=4, gpu_model="a100-80gb") == ["--gpus=a100-80gb:4"]
    assert asked(slurm.plugin.set_gres_string, gres="gpu:h100-pcie:1") == ["--gres=gpu:h100-pcie:1"]


@pytest.mark.parametrize("job", [{}, {"SLURM_JOB_ID": "7", "SLURM_MEM_PER_NODE": "8192"}])
def test_the_driver_keeps_the_way_to_its_cluster_and_no_filter_of_the_queue(monkeypatch, job):
    kept = {"SLURM_CONF": "/site/slurm.conf", "SBATCH_ACCOUNT": "ours"}
    monkeypatch.setattr(os, "environ", kept | job | {"SQUEUE_PARTITION": "cpu"})
    slurm._clear_environment()
    assert os.environ == kept


@pytest.mark.parametrize("name", ["all", "2024-17", "80gb", "gpu-long"])
def test_a_partition_reaches_snakemake_and_the_doctor_as_it_was_named(tmp_path, name):
    text = (HOME / "profiles/slurm/config.yaml").read_text().replace('cpu_partition: ""', f'cpu_partition: "{name}"')
    (tmp_path / "config.yaml").write_text(text)
    given = yte.process_yaml(text, require_use_yte=True)["default-resources"]["slurm_partition"]
    job = {"wildcards": {}, "input": [], "attempt": 1, "async_run": None}
    assert Resource.cli_evaluator("slurm_partition", given, **job) == name
    assert read_profile(tmp_path)["finetune_generator"]["slurm_partition"] == name
