import errno
import os
import random
from types import SimpleNamespace

import pytest

from likecase.cohort.archives import unpack
from likecase.core.errors import UserError
from likecase.engine.artefacts.locks import holding, take_results
from likecase.engine.artefacts.record import RESULTS
from likecase.engine.jobs.attempts import Attempts
from likecase.plugins.environment import build_environment
from tests.support.clinical_env import CLINICAL

RETRIES = 2
JOB = SimpleNamespace(folder="checkpoints/finetuned/mine-0123", context={"cache": "cache/towers/abc"})
STOPPED, REFUSED = "\nError: The training was told to stop.\n", "\nError: The train loss is not finite.\n"
KILLED = "slurmstepd: error: Detected 1 oom_kill event in StepId=7.0\n"


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, folder=f"scratch/{JOB.folder}"):
    path = RESULTS / folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    before = path.stat().st_mtime if path.exists() else 0
    path.touch()
    os.utime(path, (before + 1, before + 1))


def submit(state, log="", saving=None):
    """One attempt, whose two ends two different drivers see. Returns its memory, and the verdict."""
    (attempts := Attempts.of(JOB)).count(JOB)
    if saving:
        save(*saving)
    return attempts.memory, *Attempts.of(JOB).judge(JOB, state, log, RETRIES)


def test_a_job_that_saves_work_goes_on_with_the_same_memory():
    chance, idle = random.Random(0), 0
    for attempt in range(60):
        idle = 0 if idle == RETRIES or chance.random() < 0.5 else idle + 1
        saving = None if idle else chance.choice([["resume.pt"], [f"{attempt}.json", f"{JOB.context['cache']}/x"]])
        ending = chance.choice([("TIMEOUT", STOPPED), ("PREEMPTED", STOPPED), ("NODE_FAIL", ""), ("FAILED", "")])
        assert submit(*ending, saving)[:2] == (1, True)


@pytest.mark.parametrize(
    ("state", "log", "memories", "last_words"),
    [
        ("TIMEOUT", STOPPED, [1, 1, 1], "more time"),
        ("", f"*** JOB 7 CANCELLED AT noon DUE TO TIME LIMIT ***{STOPPED}", [1, 1, 1], "more time"),
        ("OUT_OF_MEMORY", "", [1, 2, 3], "more memory"),
        ("FAILED", f"{KILLED}\nError: The training's ranks ended with the statuses [-9]", [1, 2, 3], "more memory"),
        ("FAILED", "StepId=7.0 exceeded memory limit (9 > 8), being killed", [1, 2, 3], "more memory"),
        ("FAILED", "torch.OutOfMemoryError: CUDA out of memory", [1, 1, 1], ""),
        ("FAILED", REFUSED, [1], ""),
        ("CANCELLED", STOPPED, [1], "cancelled"),
    ],
)
def test_a_job_that_saves_nothing_is_given_up(state, log, memories, last_words):
    # The launcher's own clock is no work.
    seen = [submit(state, log, [".clock.json"]) for _ in memories]
    assert [memory for memory, _, _ in seen] == memories
    assert [again for _, again, _ in seen] == [True] * (len(memories) - 1) + [False]
    assert last_words in seen[-1][2]


def test_a_refusal_after_saved_work_gets_one_more_try():
    assert submit("FAILED", REFUSED, ["resume.pt"])[1]
    assert not submit("FAILED", REFUSED)[1]


def test_memory_has_a_ceiling_even_while_work_is_saved():
    assert [submit("OUT_OF_MEMORY", "", ["resume.pt"])[0] for _ in range(5)] == [1, 2, 3, 3, 3]


def test_failures_that_no_driver_saw_count_too():
    for _ in range(RETRIES + 1):
        assert not Attempts.of(JOB).is_stuck(JOB, RETRIES)
        Attempts.of(JOB).count(JOB)
    assert Attempts.of(JOB).is_stuck(JOB, RETRIES)


def test_a_file_system_without_flock_is_refused_and_keeps_no_marker(monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr("fcntl.flock", flock)
    with pytest.raises(UserError, match="mounted with `flock`"):
        take_results(RESULTS)
    with pytest.raises(UserError, match="mounted with `flock`"), holding(RESULTS, JOB.folder):
        pass
    with pytest.raises(UserError, match="mounted with `flock`"):
        unpack(RESULTS / "reports.tgz", RESULTS / "cache")
    with pytest.raises(UserError, match="LIKECASE_CACHE"):
        build_environment(CLINICAL, RESULTS / "cache")
    assert not [path for path in RESULTS.rglob("*") if path.is_file()]
