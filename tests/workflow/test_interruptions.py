"""Whatever stops a run, the same command finishes it with the results of an unbroken one."""

import os
import random
import signal
import subprocess
import time

import pytest
import yaml

from likecase.provenance.audit import audit
from tests.support.project import LIKECASE, likecase, outcome, records, run_here, write_project
from tests.support.slurm import wait_for

pytestmark = pytest.mark.slow
KILLS = 10
COMMAND = ["run", "metrics", "--cores", "1"]


def project_in(folder):
    config = write_project(folder, regimes=["sft"], strategies=["rag"])
    config["encoders"]["tiny"] = config["encoders"]["tiny"]["vision"]
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    return config


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    run_here(folder, project_in(folder), ["metrics"])
    return folder


def test_ten_kills(unbroken, tmp_path):
    project_in(tmp_path)
    chance = random.Random(0)
    for kill, made in enumerate(sorted(chance.sample(range(len(records(unbroken)) - 3), KILLS))):
        with (tmp_path / "killed.log").open("w") as log:
            driver = subprocess.Popen([*LIKECASE, *COMMAND], cwd=tmp_path, stderr=log, start_new_session=True)
        wait_for(lambda: "Expect" in (tmp_path / "killed.log").read_text(), 120, "the plan")
        wait_for(lambda made=made: len(records(tmp_path)) >= made, 600, f"{made} artefacts")
        time.sleep(chance.uniform(0, 1.5))
        assert driver.poll() is None
        # Every other time the driver dies alone, and its job runs on beside the next driver's.
        (os.kill if kill % 2 else os.killpg)(driver.pid, signal.SIGKILL)
        driver.wait()
    likecase(tmp_path, *COMMAND)
    assert outcome(tmp_path) == outcome(unbroken)
    assert audit(tmp_path / "results").faults == []


def test_a_full_disk(unbroken, tmp_path):
    project_in(tmp_path)
    results = tmp_path / "results"
    results.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", results]).returncode:
        pytest.skip("needs the right to mount a small file system")
    try:
        assert "No space left" in likecase(tmp_path, *COMMAND, check=False).stderr.splitlines()[-1]
        subprocess.run(["mount", "-o", "remount,size=100m", results], check=True)
        likecase(tmp_path, "run", "embeddings", "--cores", "1")
        for room in (40_000, 150_000):
            usage = os.statvfs(results)
            used = (usage.f_blocks - usage.f_bfree) * usage.f_frsize
            subprocess.run(["mount", "-o", f"remount,size={used + room}", results], check=True)
            likecase(tmp_path, *COMMAND, check=False)
        subprocess.run(["mount", "-o", "remount,size=100m", results], check=True)
        likecase(tmp_path, *COMMAND)
        assert outcome(tmp_path) == outcome(unbroken)
        assert audit(results).faults == []
    finally:
        subprocess.run(["umount", "--lazy", results], check=True)
