"""Profiles, flags and folders, as `likecase run` combines them."""

import os

import pytest

from likecase.engine.snakemake.flags import parse_flags
from tests.support.project import call_here, records, run_here, write_light_project
from tests.support.tiny_encoders import tiny_dinov2


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_profile(folder, text):
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text(text)


def raw(resources):
    return {name: resources[name].raw for name in resources}


def test_one_resource_on_the_command_line_changes_that_value_alone():
    usual = parse_flags(["--profile", "slurm"])[1]
    flags = ["--set-resources", "build_cohort:mem_mb=20000", "--default-res", "slurm_account=lab7"]
    changed = parse_flags(["metrics", *flags, "--profile=slurm"])[1]
    assert changed.targets == ["metrics"]
    assert raw(changed.default_resources) == raw(usual.default_resources) | {"slurm_account": "lab7"}
    for rule, own in usual.set_resources.items():
        assert raw(changed.set_resources[rule]) == raw(own) | ({"mem_mb": 20000} if rule == "build_cohort" else {})
    assert int(changed.set_resources["extract_features"]["gpu"].raw) == 1


@pytest.mark.parametrize(("place", "flags"), [("mine", ["--workflow-profile", "mine"]), ("profiles/default", [])])
def test_a_workflow_profile_of_the_users_adds_to_ours(tmp_path, place, flags):
    write_profile(tmp_path / place, "latency-wait: 30\nset-resources: {build_cohort: {runtime: 7}}\n")
    arguments = parse_flags([*flags, "--profile", "slurm"])[1]
    assert (arguments.latency_wait, arguments.nolock, arguments.keep_incomplete) == (30, True, True)
    assert int(arguments.set_resources["build_cohort"]["runtime"].raw) == 7
    assert "gpu" in arguments.set_resources["extract_features"]


@pytest.mark.parametrize(("flags", "executor"), [([], "slurm"), (["--profile", "none"], None)])
def test_a_profile_from_the_environment_counts_unless_it_is_turned_off(tmp_path, monkeypatch, flags, executor):
    write_profile(tmp_path / "site", "executor: slurm\n")
    monkeypatch.setenv("SNAKEMAKE_PROFILE", str(tmp_path / "site"))
    arguments = parse_flags(["--workflow-profile", "none", *flags])[1]
    assert (arguments.executor, arguments.nolock) == (executor, True)


@pytest.mark.parametrize("place", ["study", "."])
def test_another_directory_runs_its_own_config_or_else_the_one_here(tmp_path, place):
    write_light_project(tmp_path / "study")
    (tmp_path / "study/config.yaml").rename(tmp_path / place / "config.yaml")
    said = call_here(tmp_path, "run", "cohorts", "-n", "--directory", "study").said
    assert "build_cohort clinic" in said and "phantoms" not in said


def test_a_cache_that_cannot_be_made_is_named(tmp_path, monkeypatch):
    write_light_project(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "config.yaml/cache"))
    assert "Set XDG_CACHE_HOME" in call_here(tmp_path, "run", "cohorts", check=False).stderr


def test_a_login_nodes_gpu_stays_out_of_a_cluster_jobs_fingerprint(tmp_path, monkeypatch):
    config = write_light_project(tmp_path) | {"encoders": {"tiny": tiny_dinov2(tmp_path / "model")}}
    config["experiments"]["mine"] |= {"encoder": "tiny", "baselines": ["copy"]}
    run_here(tmp_path, config, ["metrics"])
    assert records(tmp_path, "find_neighbours")

    def reasons(*flags):
        return call_here(tmp_path, "run", "metrics", "-n", "--configfile", ".snakemake/given.yaml", *flags).said

    without = reasons("--profile", "slurm")
    (tmp_path / "nvidia-smi").touch(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert reasons("--profile", "slurm") == without
    monkeypatch.setattr("likecase.engine.snakemake.driver.visible_gpus", lambda: ["0"])
    assert "CPU -> GPU" in reasons()
