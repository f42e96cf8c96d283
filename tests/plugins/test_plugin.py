import sys
from functools import reduce

import pytest

from likecase.core.errors import UserError
from likecase.plugins.imports import imported_libraries
from likecase.plugins.plugin import Plugin
from likecase.plugins.tracking import leave_out, opened_files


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
    assert "loader.py" not in str(raised.value) and f'"{tmp_path}/ideas.py"' in str(raised.value)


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


def test_two_plug_ins_may_use_the_same_names(tmp_path):
    for folder in "ab":
        written(tmp_path / folder, ideas="def f():\n    import own\n    return own.NAME, own.__file__")
        written(tmp_path / folder, own=f"NAME = {folder!r}")
    a, b = (Plugin.read(f"{folder}/ideas.py:f") for folder in "ab")
    assert [a(), b(), a()] == [(folder, str(tmp_path / folder / "own.py")) for folder in "aba"]


def test_a_file_keeps_the_encoding_that_it_declares(tmp_path):
    (tmp_path / "ideas.py").write_bytes("# coding: latin-1\nf = lambda: 'ödem'".encode("latin-1"))
    assert Plugin.read("ideas.py:f")() == "ödem"


def test_a_function_gets_copies_and_may_not_sort_them(tmp_path):
    written(tmp_path, ideas="def f(texts): return [texts.pop()]\ndef g(texts):\n    texts.sort()\n    return [1, 2]")
    texts = ["b", "a"]
    assert (Plugin.read("ideas.py:f")(texts), texts) == (["a"], ["b", "a"])
    with pytest.raises(UserError, match=r"`ideas.py:g` reordered its input"):
        Plugin.read("ideas.py:g")(texts)


@pytest.mark.parametrize(
    ("source", "public"),
    [
        ("def f(text): return {}[text]", "KeyError"),
        ("def f(text): raise SystemExit(text)", "SystemExit"),
        ("def f(text):\n    try: float(text)\n    except ValueError as e: raise OSError(f'No: {e}')", "ValueError"),
        ("def f(text): return txet", "name 'txet' is not defined"),
        ("def f(): ...", "takes 0 positional arguments"),
        ("float('noisuffe'[::-1])", "ValueError"),
    ],
)
def test_a_message_that_may_quote_a_report_is_private(tmp_path, source, public):
    written(tmp_path, ideas=source)
    with pytest.raises(UserError) as raised:
        Plugin.read("ideas.py:f")("A large effusion.")
    logged = reduce(lambda message, part: message.replace(part, "..."), raised.value.private, str(raised.value))
    assert public in logged and "effusion" not in logged


READER = """
import far_away, near, tabnanny, tabulate, os, pathlib
def f(model):
    pathlib.Path("log.txt").write_text("1")
    pathlib.Path("cache.part").write_text("1")
    os.replace("cache.part", "cache")
    for path in "log.txt", "cache", "results/a.py", model + "/a.py", "/proc/cpuinfo", tabulate.__file__:
        open(path).close()
    return far_away.A + int(pathlib.Path(__file__).with_name("weight.py").read_text())
"""


def test_the_data_files_and_the_modules_from_elsewhere_are_recorded(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path / "lib")
    written(tmp_path / "work", ideas=READER, near="", weight="2", results_0_a="", model_0_a="", unread="")
    written(tmp_path, lib_0_far_away="A = 1")
    monkeypatch.chdir(tmp_path / "work")
    plugin = Plugin.read("~/work/ideas.py:f")
    with opened_files() as files:
        leave_out(["model"])
        assert [plugin("model"), plugin("model"), sys.modules.pop("far_away").A] == [3, 3, 1]
        (tmp_path / "work/unread.py").read_text()
    assert files == {"weight.py", str(tmp_path / "lib/far_away.py")}


def test_the_libraries_are_the_installed_ones_that_any_source_imports():
    sources = {"ideas.py": "import json, rich, absent\nfrom sklearn.svm import SVC", "rich.py": "def f(): import yaml"}
    assert [name.lower() for name in imported_libraries(sources)] == ["pyyaml", "scikit-learn"]
