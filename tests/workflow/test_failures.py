"""A failed run ends with its own cause."""

import os
import signal
import subprocess
from types import SimpleNamespace

import pytest

from likecase.cli import main
from likecase.engine.progress.monitor import Monitor
from likecase.engine.progress.status import read_status
from tests.support.project import LIKECASE, call_here, clinic_rows, likecase, write_light_project
from tests.support.slurm import wait_for
from tests.support.trees import write_table


def ending(text):
    return text.rpartition("\nError: ")[2]


def test_a_table_without_test_rows_names_the_empty_split(tmp_path):
    write_light_project(tmp_path)
    write_table(tmp_path / "clinic", [row for row in clinic_rows() if row["split"] != "test"])
    assert "split `test`" in ending(likecase(tmp_path, "run", "--cores", "1", check=False).stderr)
    status = call_here(tmp_path, "status").stdout
    assert "failed at" in status and "split `test`" in status


@pytest.mark.parametrize(("sent", "cause"), [(signal.SIGINT, "interrupted"), (signal.SIGTERM, "told to stop")])
def test_a_signal_is_named(tmp_path, sent, cause):
    write_light_project(tmp_path)
    said = tmp_path / "said.log"
    # A shell starts a background job with SIGINT ignored, and its children would inherit that.
    as_in_a_terminal = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with said.open("w") as log:
        run = subprocess.Popen([*LIKECASE, "run", "--cores", "1"], cwd=tmp_path, stderr=log, **as_in_a_terminal)
    wait_for(lambda: any(tmp_path.glob("results/logs/build_cohort/*.log")), 120, "the first job", pause=0.02)
    os.killpg(run.pid, sent)
    assert run.wait(120) != 0
    assert cause in said.read_text().splitlines()[-1]
    assert read_status(tmp_path / "results").state == "stopped"
    assert "killed for its memory" not in call_here(tmp_path, "status").stdout


def test_snakemakes_own_error_is_repeated(tmp_path):
    write_light_project(tmp_path)
    said = call_here(tmp_path, "run", "results/absent.txt", "--cores", "1", check=False).stderr
    assert "results/absent.txt" in ending(said)


@pytest.mark.parametrize(
    ("logged", "cause"),
    [
        ("12:00 found\n\nError: No case is left.\n", "No case is left."),
        ("Traceback (most recent call last):\n  File x\n    y\nMemoryError: 9 GB\n", "crashed with MemoryError: 9 GB"),
        ("12:00 found\n", "killed for its memory"),
    ],
)
def test_a_jobs_cause_comes_from_its_log(tmp_path, logged, cause):
    (tmp_path / "job.log").write_text(logged)
    (monitor := Monitor()).ended(1, ("embed", [tmp_path / "job.log"]))
    assert cause in monitor.why_it_failed()
    monitor.ended(1)  # a retry has succeeded
    assert cause not in monitor.why_it_failed()


def test_a_full_disk_is_named_although_no_log_could_say_so(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "results").mkdir()
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=4096))
    assert "No space left" in Monitor().why_it_failed().splitlines()[-1]


def test_ctrl_c_in_any_command_is_named(monkeypatch, capsys):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("likecase.scoring.predictions.read_predictions", interrupt)
    monkeypatch.setattr("sys.argv", ["likecase", "score", __file__])
    with pytest.raises(SystemExit, match="130"):
        main.main()
    assert "interrupted" in capsys.readouterr().err
