import sys

import pytest

from likecase.core.errors import UserError
from likecase.core.plugins import Plugin


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(folder, **files):
    for name, source in files.items():
        path = folder / f"{name.replace('_0_', '/')}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source)


def test_it_holds_what_it_imports_beside_it_and_runs_that_after_an_edit(tmp_path):
    written(
        tmp_path / "mine",
        ideas="import json, helper\nfrom tools import size\ndef f(x):\n    import late\n"
        "    return helper.A + size.B + late.C + x",
        helper="A = 1",
        late="C = 100",
        unused="raise SystemExit",
        tools_0_size="from .base import B",
        tools_0_base="B = 10",
    )
    plugin = Plugin.read("mine/ideas.py:f")
    assert set(plugin.sources) == {"ideas.py", "helper.py", "late.py", "tools/size.py", "tools/base.py"}
    written(tmp_path / "mine", helper="A = 2")
    assert Plugin(**plugin.model_dump())(1000) == 1111
    assert Plugin.read("mine/ideas.py:f")(1000) == 1112
    assert {"helper", "tools", "late"}.isdisjoint(sys.modules)


def test_a_module_is_loaded_once_and_knows_its_own_path(tmp_path):
    written(tmp_path, random="calls = []\ndef f():\n    calls.append(__file__)\n    return calls")
    plugin = Plugin.read("random.py:f")
    assert [plugin(), plugin()][1] == [str(tmp_path / "random.py")] * 2


def test_a_failure_shows_the_plug_ins_own_frames_as_they_ran(tmp_path):
    written(tmp_path, ideas="def f():\n    return 1 / 0")
    plugin = Plugin.read("ideas.py:f")
    written(tmp_path, ideas="def f():\n    return 2")
    with pytest.raises(UserError, match=r'(?s)ideas.py", line 2, in f\n +return 1 / 0.*ZeroDivisionError') as raised:
        plugin()
    assert "plugins.py" not in str(raised.value)


@pytest.mark.parametrize(
    ("source", "said"),
    [("def f(:", "not valid Python"), ("g = 1", "no function `f`"), ("import nowhere", "No module named 'nowhere'")],
)
def test_what_cannot_run_says_why(tmp_path, source, said):
    written(tmp_path, ideas=source)
    with pytest.raises(UserError, match=said):
        Plugin.read("ideas.py:f")()


def test_a_data_file_must_be_as_it_was_planned(tmp_path):
    written(tmp_path, ideas="def f(): return 1", weights="1")
    plugin = Plugin.read("ideas.py:f", ["weights.py"])
    written(tmp_path, weights="2")
    with pytest.raises(UserError, match="has changed since"):
        plugin()


@pytest.mark.parametrize("reads", [[], ["~/lib/far_away.py"]])
def test_a_module_from_elsewhere_is_named_once_unless_the_recipe_covers_it(tmp_path, monkeypatch, caplog, reads):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path / "lib")
    source = "import far_away, near, tabnanny, tabulate\ndef f():\n    return far_away.A"
    written(tmp_path, ideas=source, near="", lib_0_far_away="A = 1")
    plugin = Plugin.read("~/ideas.py:f", reads)
    assert [plugin(), plugin(), sys.modules.pop("far_away").A] == [1, 1, 1]
    assert [record.args[1] for record in caplog.records] == ([] if reads else [str(tmp_path / "lib/far_away.py")])
