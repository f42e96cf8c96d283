import pytest

from likecase.cli.doctor.checks import check_config
from likecase.config.load import merge, resolve
from likecase.core.errors import UserError
from likecase.pages.scores import describe_scores
from likecase.scoring.tables.files import read_metrics
from tests.support.project import changed, dry, run_here, write_light_project

IDEAS = "def words(texts, references):\n    return [{} + len(text.split()) for text in texts]\n"


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ideas.py").write_text(IDEAS.format(0))
    own = {"metrics": {"kind": {"function": "ideas.py:words", "lower_is_better": True}}}
    return changed(merge(write_light_project(tmp_path), own), metrics=["cider", "kind"])


def test_a_users_metric_is_scored_and_plotted_and_an_edit_reruns_only_the_scores(tmp_path, config):
    def rows():
        return read_metrics(tmp_path / "results/metrics/mine.csv").query("metric == 'kind'")

    run_here(tmp_path, config, ["metrics"])
    before = rows()
    assert before["lower_is_better"].all()
    (plot,) = (
        p for p in describe_scores(next(tmp_path.glob("results/scores/tables/*")))["headline"] if p["metric"] == "kind"
    )
    assert all(0 < row["at"] <= 100 for row in plot["rows"])
    (tmp_path / "ideas.py").write_text(IDEAS.format(100))
    assert set(run_here(tmp_path, config, ["metrics"])) == {"score_systems", "publish_results"}
    assert list(rows()["value"]) == pytest.approx(list(before["value"] + 100))


def test_adding_or_removing_a_system_rescores_no_other(tmp_path, config, monkeypatch):
    def scored(*baselines):
        ran = run_here(tmp_path, changed(config, baselines=list(baselines), metrics=["kind", "apart"]), ["metrics"])
        table = read_metrics(tmp_path / "results/metrics/mine.csv").pivot(index="system", columns="metric")["value"]
        assert list(table["apart"]) == list(table["kind"]) and table["kind"].is_unique
        return ran.count("score_metric"), ran.count("fetch_environment")

    monkeypatch.setenv("LIKECASE_CACHE", str(tmp_path / "cache"))
    (tmp_path / "own.txt").write_text("# nothing to install\n")
    config["metrics"]["apart"] = {"function": "ideas.py:words", "requirements": "own.txt"}
    assert [scored("random"), scored("constant", "random"), scored("constant")] == [(1, 1), (1, 0), (0, 0)]
    (tmp_path / "own.txt").write_text("# other requirements\n")
    assert scored("constant") == (1, 1)


def test_only_a_costly_metric_has_a_job_for_each_system_and_only_gpu_asks_for_one(tmp_path, config):
    config["metrics"]["kind"]["gpu"] = True
    with dry(tmp_path, changed(config, baselines=["constant", "random"], metrics=["kind", "cosine", "bleu"])) as run:
        jobs = [(run.planner.stage_of[folder].rule, job.name) for folder, job in run.planner.plan.jobs.items()]
    assert sorted(job for job in jobs if job[0].startswith("score_metric")) == [
        ("score_metric", "cosine.mine"),
        ("score_metric_on_gpu", "kind.constant"),
        ("score_metric_on_gpu", "kind.random"),
    ]


def test_unknown_and_taken_names_are_refused(config):
    with pytest.raises(UserError, match=r"mine.metrics: `blue` is not among the metrics \(bleu, .*kind\)"):
        resolve(changed(config, metrics=["blue"]))
    with pytest.raises(UserError, match=r"metrics\.BLEU-4: `BLEU-4` is the name of a built-in metric"):
        resolve(merge(config, {"metrics": {"BLEU-4": {"function": "ideas.py:words"}}}))


def test_the_doctor_asks_for_java_for_meteor(config, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    findings = check_config(resolve(changed(config, metrics=["meteor"])))
    assert [finding.subject for finding in findings if finding.status == "lacks"] == ["Java"]
