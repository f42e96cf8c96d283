"""What a run shows of itself: in a log, on a terminal, and to `likecase status`."""

import contextlib
import logging
from datetime import UTC, datetime, timedelta
from io import StringIO
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console
from typer.testing import CliRunner

from likecase.cli.main import build_app
from likecase.core import progress
from likecase.core.files import read_json, write_json
from likecase.engine.progress import monitor as monitoring
from likecase.engine.progress.cost import Estimator
from likecase.engine.progress.display import Display
from likecase.engine.progress.job_log import JobLog
from likecase.engine.progress.status import STATUS, read_status
from likecase.engine.snakemake.log import LogHandler
from tests.support.project import dry, write_light_project
from tests.support.slurm import wait_for

PLUG_IN_FAILURE = "`ideas.py:rerank` failed:\nTraceback (most recent call last):\n  File x\nKeyError: 'age'"
LOG = (
    "12:00:01 kept, all: 80\n12:00:02 Warning: few cases\nfrom a plug-in\n12:00:04 drafting: 1 of 8, 1:00:07 left\n"
    "\rDownloading bytes:  ██▌  | 1.2GB, 9MB/s\x1b[A\n\rFetching 8 files: 50%|█ | 4/8 [00:01<00:01, 4it/s]\n"
    "\rDownloading bytes: ██▌  | 1.2GB, 9MB/s\n"
    f"\nError: {PLUG_IN_FAILURE}\n"
)


@contextlib.contextmanager
def followed(folder, terminal=False):
    """A monitor on the light project's plan, what it shows, and a way to give it Snakemake's events."""
    shown, config = StringIO(), write_light_project(folder)
    console = Console(file=shown, force_terminal=terminal, force_interactive=terminal, width=120)
    with (
        dry(folder, config) as run,
        mock.patch.object(monitoring, "POLL_SECONDS", 0.01),
        monitoring.Monitor() as monitor,
    ):
        monitor.display = monitor.enter_context(Display(console).shown(live=True))
        monitor.start(on_cluster=True)
        (handler := LogHandler(None, None)).monitor = monitor
        monitor.expect(Estimator(run), run.planner.jobs_of(["metrics"]))

        def tell(event, rule):
            job = next(job.folder for job in run.planner.plan.jobs.values() if job.rule == rule)
            details = {
                "output": [f"{run.planner.plan.output(job)} (update)"],
                "log": [f"{rule}.log"],
                "rule_name": rule,
            }
            handler.emit(
                logging.makeLogRecord({"event": event, "jobid": rule, "job_id": rule, "levelno": 20, **details})
            )

        yield shown, tell


def status_says(text):
    wait_for(lambda: text in CliRunner().invoke(build_app("status"), ["status"]).stdout, 30, text)
    return CliRunner().invoke(build_app("status"), ["status"]).stdout


def test_a_job_is_queued_then_running_then_failed_and_then_tried_again(tmp_path):
    with followed(tmp_path) as (shown, tell):
        tell("job_info", "build_cohort")
        assert "0 of 9 jobs done, 1 queued, 8 waiting" in status_says("queued  build_cohort clinic")
        Path("build_cohort.log").write_text(LOG)
        assert "about 60 min left" in status_says("running  build_cohort clinic")
        tell("job_error", "build_cohort")
        assert "KeyError: 'age'" in status_says("failed  build_cohort clinic")
        tell("job_info", "build_cohort")
        tell("job_finished", "build_cohort")
        status_says("1 of 9 jobs done, 8 waiting")
    assert read_status(tmp_path / "results").state == "stopped"
    lines = shown.getvalue().splitlines()
    assert [line.partition("clinic: ")[2] for line in lines[:3]] == [
        "kept, all: 80",
        "Warning: few cases",
        "from a plug-in",
    ]
    assert [line[9:] for line in lines[3:]] == [
        "[0/9] FAILED build_cohort clinic (build_cohort.log)",
        "[1/9] build_cohort clinic (0 s)",
    ]


def test_a_terminal_has_one_display_in_which_a_download_moves(tmp_path):
    with followed(tmp_path, terminal=True) as (shown, tell):
        tell("job_info", "build_cohort")
        Path("build_cohort.log").write_text(LOG)
        wait_for(lambda: "Downloading bytes: 1.2GB, 9MB/s" in shown.getvalue(), 30, "the download")
        tell("job_finished", "build_cohort")
        wait_for(lambda: "1 of 9 jobs done" in shown.getvalue(), 30, "the count")
    assert "Warning: few cases" in shown.getvalue() and "[1/9]" not in shown.getvalue()


def test_a_long_job_shows_life_in_a_log(tmp_path):
    with mock.patch("likecase.engine.progress.display.FIRST_SIGN_OF_LIFE", 0.05), followed(tmp_path) as (shown, tell):
        tell("job_info", "build_cohort")
        Path("build_cohort.log").write_text(LOG)
        wait_for(lambda: "running build_cohort clinic (0 s): Downloading" in shown.getvalue(), 30, "a sign of life")


def test_a_killed_driver_does_not_run_for_ever_and_status_writes_nothing(tmp_path):
    with followed(tmp_path) as (_, tell):
        tell("job_info", "build_cohort")
        status_says("queued")
        last_word = read_json(Path("results", STATUS))
    write_json(
        tmp_path / "results" / STATUS, last_word | {"updated": (datetime.now(UTC) - timedelta(minutes=5)).isoformat()}
    )
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    said = CliRunner().invoke(build_app("status"), ["status", "--results", str(tmp_path / "results")]).stdout
    assert "silent for 5 min" in said and "was queued  build_cohort" in said and "left" not in said
    assert before == {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}


@given(st.lists(st.integers(0, len(LOG.encode())), max_size=6))
def test_a_log_reads_the_same_however_it_is_cut(tmp_path_factory, cuts):
    path = tmp_path_factory.getbasetemp() / "cut.log"
    log, said = JobLog(path), []
    for cut in [*sorted(cuts), None]:
        path.write_bytes(LOG.encode()[:cut])
        said += log.messages()
    assert said == ["kept, all: 80", "Warning: few cases", "from a plug-in"] and log.seconds_left == 3607


def test_a_talkative_library_is_cut_short_but_its_warnings_are_not(tmp_path):
    (tmp_path / "job.log").write_text("chatter\n" * 500 + "x.py:1: UserWarning: the driver is too old\n")
    said = list(JobLog(tmp_path / "job.log").messages())
    assert len(said) == 12 and "job.log" in said[-2] and "too old" in said[-1]


@pytest.mark.parametrize("seconds", [30, 4000, 200_000])
def test_the_time_left_is_read_back_from_a_line_of_progress(caplog, seconds):
    caplog.set_level(logging.INFO)
    bar = progress.Progress("drafting", 4000)
    with mock.patch("time.monotonic", return_value=bar.started + seconds):
        bar.advance(1000)
    assert progress.seconds_left(caplog.messages[-1]) == 3 * seconds
