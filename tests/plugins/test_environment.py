import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from likecase.core.errors import UserError
from likecase.plugins import environment
from likecase.plugins.environment import Requirements
from likecase.plugins.plugin import Plugin
from likecase.plugins.remote import call_under
from likecase.plugins.tracking import opened_files
from tests.support.clinical_env import CLINICAL


def build_environment(cache, pins):
    return environment.build_environment(Requirements.read(str(pins)), cache)


@pytest.fixture
def pins(tmp_path):
    (tmp_path / "pins.txt").write_text("# nothing to install\n")
    return tmp_path / "pins.txt"


def test_jobs_that_start_together_build_once_and_new_pins_build_anew(tmp_path, pins, monkeypatch):
    calls, uv = [], environment._uv
    monkeypatch.setattr(environment, "_uv", lambda *arguments: (calls.append(arguments[1]), uv(*arguments)))
    with ThreadPoolExecutor(3) as pool:
        [python] = set(pool.map(lambda _: build_environment(tmp_path / "a cache", pins), range(3)))
    assert calls == ["venv", "pip"]
    assert "a cache" in subprocess.check_output([python, "-c", "import sys; print(sys.prefix)"], text=True)
    pins.write_text("# other pins\n")
    assert build_environment(tmp_path / "a cache", pins) != python


def test_an_interrupted_build_starts_afresh(tmp_path, pins):
    folder = build_environment(tmp_path, pins).parents[1]
    (folder / "finished").rename(folder / "debris")
    build_environment(tmp_path, pins)
    assert not (folder / "debris").exists()


def test_a_failed_build_says_why_and_is_never_taken_as_finished(tmp_path, pins):
    pins.write_text("=== not a pin\n")
    for _ in range(2):
        with pytest.raises(UserError, match="uv could not build"):
            build_environment(tmp_path, pins)


def test_an_environment_without_the_packages_gives_a_message(tmp_path, pins):
    chexbert, options = Plugin(function="likecase.scoring.metrics.chexbert:score"), {"weights": "a.pth", "bert": "b"}
    with pytest.raises(UserError, match=r"Cannot load CheXbert from a.pth .*No module named 'torch'"):
        call_under(build_environment(tmp_path, pins), chexbert, [(["a report"], ["another"])], options)


def test_requirements_must_be_as_they_were_planned(tmp_path, pins):
    planned = Requirements.read(str(pins))
    pins.write_text("# other pins\n")
    with pytest.raises(UserError, match="has changed since"):
        environment.build_environment(planned, tmp_path)
    with pytest.raises(UserError, match=r"Cannot read the requirements absent\.txt"):
        Requirements.read("absent.txt")


IDEAS = """
import importlib.util, os
def f(texts, model):
    os.system("echo noise")
    print(open(model).read(), open("weight.txt").read())
    return [len(texts), bool(importlib.util.find_spec("pydantic")), os.environ.get("HF_HUB_OFFLINE")]
def quotes(texts): return {}[texts[0]]
def dies(texts): os._exit(3)
def odd(texts): return {1}
"""


def test_a_users_worker_sees_only_its_own_libraries_and_reports_its_files(tmp_path, pins, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    for name, text in {"ideas.py": IDEAS, "model.bin": "", "weight.txt": ""}.items():
        (tmp_path / name).write_text(text)
    python, model = build_environment(tmp_path, pins), {"model": "model.bin"}
    with opened_files() as files:
        found = call_under(python, Plugin.read("ideas.py:f"), [[["a"]], [["a", "b"]]], model, handed=["model.bin"])
    assert (found, files) == ([[1, False, None], [2, False, None]], {"weight.txt"})
    for name, said in {"dies": "stopped with status 3", "odd": "returned a set", "quotes": "(?s)line 7.*Key"}.items():
        with pytest.raises(UserError, match=said) as raised:
            call_under(python, Plugin.read(f"ideas.py:{name}"), [[["A large effusion."]]], {})
    assert raised.value.private == [": 'A large effusion.'"]


def test_it_follows_a_main_environment_that_was_installed_for_cuda_12(tmp_path, monkeypatch):
    calls, uv = [], environment._uv
    monkeypatch.setattr(environment, "_uv", lambda r, *words: uv(r, *words) if "venv" in words else calls.append(words))
    usual = environment.build_environment(CLINICAL, tmp_path)
    monkeypatch.setattr(environment, "version", lambda _: "2.14.1+cu126")
    python = environment.build_environment(CLINICAL, tmp_path)
    wanted = (python.parents[1] / CLINICAL.path.name).read_text()
    assert python != usual and "--torch-backend cu126" in " ".join(calls[1])
    assert wanted.count("torch==") == 1 and "torch==2.14.1" in wanted and "radgraph==" in wanted
    assert "nvidia" not in wanted


def test_a_torch_that_counts_a_gpu_and_cannot_use_it_is_refused(tmp_path, pins, monkeypatch):
    monkeypatch.setattr(environment, "NVIDIA_DRIVER", pins)
    python = build_environment(tmp_path, pins)
    environment.require_usable_gpu(python)
    (site,) = python.parents[1].glob("lib/*/site-packages")
    torch = "class cuda: device_count = lambda: {}\ndef ones(*_, device): raise RuntimeError('The driver is too old')"
    (site / "torch.py").write_text(torch.format(0))
    environment.require_usable_gpu(python)
    (site / "torch.py").write_text(torch.format("1 + 1"))
    with pytest.raises(UserError, match="cannot compute on the GPU: RuntimeError: The driver is too old"):
        environment.require_usable_gpu(python)
