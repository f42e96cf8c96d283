"""Nothing costly is made again unasked. tests/workflow/test_reruns.py has the table of what each change reruns."""

import shutil
from unittest import mock

import pytest

import likecase as package
from likecase.core.errors import UserError
from likecase.engine.planning.defaults import Moved
from tests.support.mixes import MIXES, PATH
from tests.support.project import install_version, records
from tests.support.trees import write_image

WITH_PLUGINS = pytest.mark.parametrize("mix", MIXES[:2], indirect=True)
WITH_PIN = pytest.mark.parametrize("mix", [MIXES[1]], indirect=True)
COSTLY = {"generate_drafts", "request_drafts"}
READS = """
import tabulate
def length(texts, references):
    try:
        return [float(open("weight.txt").read())] * len(texts)
    except FileNotFoundError:
        return [0.5] * len(texts)
"""


def add_to_plugin(mix, text):
    with (mix.private / "ideas.py").open("a") as file:
        file.write(text)


def test_a_second_run_is_idle(mix):
    assert mix.run(["all"]) == []


@WITH_PLUGINS
def test_a_comment_in_a_plugin_repeats_no_costly_job(mix):
    mix.make_costly(*COSTLY)
    add_to_plugin(mix, "# Why the shortest is best.\n")
    ran = mix.run(["generations"])
    assert "rerank_neighbours" in ran and COSTLY.isdisjoint(ran)
    assert mix.run(["generations"]) == []


@WITH_PIN
def test_it_would_if_inputs_that_came_out_the_same_did_not_count(mix):
    mix.make_costly(*COSTLY)
    add_to_plugin(mix, "# Why the shortest is best.\n")
    with mock.patch("likecase.engine.planning.reuse.has_same_inputs", return_value=False):
        assert "generate_drafts" in mix.run(["generations"])


@WITH_PIN
def test_a_plugins_unlisted_file_and_its_library_count(mix, tmp_path, monkeypatch):
    def score():
        lines = mix.published()["metrics/mine.csv"].decode().splitlines()
        return next(line for line in lines if line.startswith("copy,exclude-patient,length,")).split(",")[3]

    add_to_plugin(mix, READS)
    for weight in ("0.25", "0.75"):
        (mix.folder / "weight.txt").write_text(weight)
        mix.run()
        assert score() == weight and mix.run() == []
    (mix.folder / "weight.txt").unlink()
    mix.run()
    assert score() == "0.5" and mix.run() == []
    install_version(tmp_path, "tabulate", "99")
    monkeypatch.syspath_prepend(tmp_path)
    assert "score_systems" in mix.run()


@WITH_PIN
def test_a_retriever_gets_the_images_where_they_lie_today(mix, monkeypatch):
    add_to_plugin(
        mix, "import os\ndef shortest(q, candidates):\n    return list(map(os.path.getsize, candidates['image']))\n"
    )
    mix.run()
    shutil.move(mix.private / "clinic", mix.folder / "clinic")
    monkeypatch.setattr(mix, "private", mix.folder)
    assert "rerank_neighbours" not in mix.run()
    write_image(image := mix.folder / "new.png")
    assert package.Drafter("mine", "copy", mix.results)(image)[0].text
    mix.change(retrieval={"k": 2})
    assert "rerank_neighbours" in mix.run() and not (mix.folder / PATH / "clinic").exists()


@WITH_PIN
@pytest.mark.parametrize("answer", ["keep", "redo"])
def test_a_default_that_we_moved_asks_as_a_change_of_code_does(mix, answer, monkeypatch):
    monkeypatch.setattr("likecase.engine.planning.defaults.MOVED", [Moved("retrieval.k", 2, until=1)])
    config = mix.config
    shutil.rmtree(mix.results / "shards/drafts")
    mix.change(retrieval={"k": 2})
    mix.run(["generations"])
    (old,) = records(mix.folder, "generate_drafts")
    old.model_copy(update={"release": 1, "code_digest": "old", "seconds": 36_000}).write(mix.results / old.folder)
    mix.config = config
    with pytest.raises(UserError, match=r"10\.00 h\): its `retrieval.k` is 2, which is no longer the default"):
        mix.run(["generations"])
    mix.config = config | {"stale": answer}
    assert ("generate_drafts" in mix.run(["generations"])) == (answer == "redo")
    mix.config = config
    assert mix.run(["generations"]) == []
