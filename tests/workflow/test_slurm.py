import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml
import yte

from likecase.provenance.audit import audit
from tests.support import slurm
from tests.support.project import LIKECASE, likecase, records, run_here, stages, write_project

SITE = {
    'cpu_partition: ""': "cpu_partition: plain",
    'gpu_partition: ""': "gpu_partition: cards",
    "training_gpus: 4": "training_gpus: 2",
}
HASTE = "--slurm-status-command squeue --slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 1"


def write_profile(folder, site):
    likecase(folder, "profile")
    text = (folder / "slurm/config.yaml").read_text()
    for old, new in site.items():
        text = text.replace(old, new)
    (folder / "slurm/config.yaml").write_text(text)


def test_a_site_is_set_in_one_place_and_every_model_rule_gets_a_gpu(tmp_path):
    write_profile(tmp_path, SITE | {'account: ""': "account: lab"})
    profile = yte.process_yaml((tmp_path / "slurm/config.yaml").read_text(), require_use_yte=True)
    for rule, stage in stages().items():
        resources = profile["default-resources"] | profile["set-resources"].get(rule, {})
        loads_model = stage.loads_model
        assert ("gpu" in resources) == loads_model, rule
        assert resources["slurm_partition"] == ("cards" if loads_model else "plain")
        assert resources["slurm_account"] == "lab"


@pytest.fixture(scope="module")
def inside():
    if not slurm.is_available():
        pytest.skip("needs root, and the packages slurm-wlm, munge and iproute2")
    # A short path: a socket's may not pass 108 bytes.
    with tempfile.TemporaryDirectory() as state, slurm.cluster(Path(state)) as words:
        yield words


def small_project(folder):
    experiment = {"regimes": ["sft"], "strategies": ["rag"], "baselines": ["copy"], "grounding": None}
    config = write_project(folder, retrieval={"rank": "image"}, **experiment)
    config["encoders"]["tiny"] = config["encoders"]["tiny"]["vision"]
    return config


@pytest.mark.slow
def test_a_preempted_run_with_a_two_rank_training_gives_the_local_table(inside, tmp_path):
    local, folder = tmp_path / "local", tmp_path / "cluster"
    run_here(local, small_project(local), ["metrics"])
    config = small_project(folder) | {"compute": {"generation_shards": 2, "training_ranks": 2}}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    write_profile(folder, SITE)

    # The driver is itself a job, in a partition that nothing preempts.
    path = f"PATH={Path(sys.executable).parent}:{inside[-1].removeprefix('PATH=')}"
    submit = ["sbatch", "--wait", "--partition=urgent", "--output=driver.log", "slurm/driver.sbatch"]
    driver = subprocess.Popen([*inside, path, *submit, "metrics", "--profile", "slurm", *HASTE.split()], cwd=folder)

    def running(pattern):
        assert driver.poll() is None, (folder / "driver.log").read_text()
        return list(folder.glob(pattern))

    slurm.wait_for(lambda: running("results/shards/features/.*.part"), 600, "the first GPU job")
    (folder / "config.yaml").write_text("edited: [while jobs wait")
    slurm.wait_for(lambda: running("results/checkpoints/finetuned/.*.part"), 900, "the fine-tune")
    slurm.ask(inside, "srun", "--partition=urgent", "--gpus=2", "--mem=100", "true")
    assert driver.wait(timeout=900) == 0, (folder / "driver.log").read_text()

    assert (folder / "results/metrics/mine.csv").read_text() == (local / "results/metrics/mine.csv").read_text()
    assert audit(folder / "results").faults == []
    (tuned,) = records(folder, "finetune_generator")
    job = slurm.ask(inside, "scontrol", "show", "job", tuned.machine["slurm_job_id"])
    assert tuned.notes["ranks"] == 2
    assert "Restarts=1" in job and "Partition=cards" in job and "gres:gpu:2" in job, job


@pytest.mark.slow
def test_the_doctor_asks_a_compute_node_about_its_gpu(inside, tmp_path):
    write_project(tmp_path)
    write_profile(tmp_path, SITE)
    said = likecase(tmp_path, "doctor", "--profile", "slurm", check=False, command=[*inside, *LIKECASE]).stdout
    assert "lacks  GPU in a job" in said
