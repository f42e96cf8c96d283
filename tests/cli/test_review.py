import shutil
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from threading import Event

import httpx
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from likecase import NOTICE
from likecase.cli.review import review
from likecase.core.errors import UserError
from likecase.review.protocol import Answers
from likecase.review.study import Study
from tests.support.studies import DIAGNOSIS, GRADES, START, SYSTEMS, publish, server

DEFAULT = Path("reviews/trial.copy@hidden.vs.smolvlm_zero-shot_cemrag.sqlite")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("likecase.cli.review._serve", lambda study, port: None)
    publish(tmp_path)
    app = typer.Typer()
    app.command()(review)
    return lambda *options: CliRunner().invoke(app, options, catch_exceptions=False).stdout


def test_a_study_is_started_resumed_and_exported_in_private_files(run):
    started = run(*START)
    assert "6 cases" in started and "fewer than 20" in started and NOTICE in started
    shutil.rmtree("results")
    for options in (START, [*START[:3], *SYSTEMS[::-1]], START[:2], ["--study", str(DEFAULT)], []):
        assert run(*options).startswith(f"Study {DEFAULT}")
    with pytest.raises(UserError, match="Nobody has rated"):
        run("--export", "ratings.csv")
    study = Study(DEFAULT)
    for item in study.sheet("reader-1"):
        study.save(item["key"], Answers(**dict.fromkeys(GRADES, 3), preference="a"))
    assert "plausibility" in run("--export", "ratings.csv")
    assert len(pd.read_csv("ratings.csv")) == 12
    assert list(pd.read_csv("ratings-summary.csv").difference) == [0] * 4
    assert not any(Path(path).stat().st_mode & 0o077 for path in (DEFAULT, "reviews", "ratings.csv"))


@pytest.mark.parametrize("name", ["ratings.csv", "ratings-summary.csv"])
def test_an_export_replaces_a_file_only_when_told_to(run, name):
    run(*START)
    study = Study(DEFAULT)
    study.save(study.sheet("reader-1")[0]["key"], Answers(preference="a"))
    Path(name).write_text("my notes")
    with pytest.raises(UserError, match=f"replace {name}.*--overwrite"):
        run("--export", "ratings.csv")
    assert {path.name: path.read_text() for path in Path().glob("*.csv")} == {name: "my notes"}
    run("--export", "ratings.csv", "--overwrite")
    assert "plausibility" in Path(name).read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--experiment NAME"),
        (["--experiment", "typo"], "These have: trial"),
        (START[:2], "copy@hidden"),
        ([*START[:4], SYSTEMS[0]], "two different systems"),
        ([*START, "--protocol", "typo"], "exclude-patient"),
        ([*START, "--study", "results/mine.sqlite"], "inside results"),
        ([*START, "--study", f"{DIAGNOSIS}-0.png"], "not a database"),
        ([*START, "--study", f"{DIAGNOSIS}-0.png/mine.sqlite"], "Cannot write"),
        ([*START, "--export", "ratings.csv"], "no study"),
        (["--export", "mine.sqlite"], "must end in .csv"),
    ],
)
def test_a_mistake_is_explained_and_starts_no_study(run, options, message):
    with pytest.raises(UserError, match=message):
        run(*options)
    assert not list(Path().rglob("*.sqlite*"))


def test_an_image_that_changed_since_it_was_drafted_is_refused(run):
    shutil.copy(f"{DIAGNOSIS}-0.png", f"{DIAGNOSIS}-1.png")
    with pytest.raises(UserError, match="has changed"):
        run(*START)
    assert not list(Path("reviews").iterdir())


def test_other_settings_never_replace_a_study(run):
    run(*START, "--cases", "4")
    before = DEFAULT.read_bytes()
    for option, held in (("--seed", 0), ("--cases", 4)):
        with pytest.raises(UserError, match=f"started with {option} {held}"):
            run(*START, option, "5")
    assert DEFAULT.read_bytes() == before
    run(*START, "--seed", "5", "--study", "reviews/second.sqlite")
    with pytest.raises(UserError, match="several studies"):
        run()


@pytest.mark.parametrize(("pragma", "message"), [("user_version", "Upgrade"), ("application_id", "not a study")])
def test_a_later_format_or_a_foreign_database_is_refused(run, pragma, message):
    run(*START)
    with closing(sqlite3.connect(DEFAULT)) as db:
        db.execute(f"PRAGMA {pragma} = 2")
    with pytest.raises(UserError, match=message):
        run(*START)


@pytest.mark.slow
def test_a_server_killed_while_readers_rate_loses_no_answer(tmp_path):
    publish(tmp_path, count=12)
    acknowledged, enough = [], Event()

    def rate(link, reader):
        with httpx.Client(base_url=link, trust_env=False, timeout=60) as client, suppress(httpx.TransportError):
            for item in client.post("sheet", json={"reader": reader}).json()["cases"]:
                for question in GRADES:
                    client.patch(f"answers/{item['key']}", json={question: 4}).raise_for_status()
                    acknowledged.append((item["key"], question))
                    if len(acknowledged) >= 40:
                        enough.set()

    readers = ["reader-1", "reader-2", "reader-3"]
    with ThreadPoolExecutor() as pool, server(tmp_path, *START) as (process, old_link):
        ratings = [pool.submit(rate, old_link, reader) for reader in readers]
        assert enough.wait(60)
        process.kill()
    assert [rating.result() for rating in ratings] == [None] * 3

    with server(tmp_path, "--port", str(httpx.URL(old_link).port)) as (process, link):
        with httpx.Client(base_url=link, trust_env=False, timeout=60) as client:
            assert client.get(old_link).status_code == 403
            sheets = [client.post("sheet", json={"reader": reader}).json()["cases"] for reader in readers]
        process.send_signal(signal.SIGINT)
        process.wait(30)
    stored = {item["key"]: item["answers"] for sheet in sheets for item in sheet}
    assert {stored[key][question] for key, question in acknowledged} == {4}
    log = tmp_path / "server.log"
    assert log.stat().st_mode & 0o077 == 0
    assert log.read_text().count(httpx.URL(link).path) == 1
    assert "Traceback" not in log.read_text()
