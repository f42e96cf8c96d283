import subprocess
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import pytest
import yaml

from likecase.core.errors import UserError
from likecase.scoring.clinical import environment
from likecase.scoring.clinical.environment import PINS, build_environment
from likecase.scoring.clinical.launch import run_worker


@pytest.fixture
def pins(tmp_path):
    (tmp_path / "pins.txt").write_text("# nothing to install\n")
    return tmp_path / "pins.txt"


def test_jobs_that_start_together_build_once_and_new_pins_build_anew(tmp_path, pins, monkeypatch):
    calls, uv = [], environment._uv
    monkeypatch.setattr(environment, "_uv", lambda *arguments: (calls.append(arguments[0]), uv(*arguments)))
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
    request = {"model": "CheXbert", "weights": "chexbert.pth", "texts": ["a report"]}
    with pytest.raises(UserError, match="No module named 'torch'"):
        run_worker(build_environment(tmp_path, pins), request, "")


def test_it_follows_a_main_environment_that_was_installed_for_cuda_12(tmp_path, monkeypatch):
    calls, uv = [], environment._uv
    monkeypatch.setattr(environment, "_uv", lambda *words: uv(*words) if words[0] == "venv" else calls.append(words))
    usual = build_environment(tmp_path)
    monkeypatch.setattr(environment, "version", lambda _: "2.14.1+cu126")
    python = build_environment(tmp_path)
    wanted = (python.parents[1] / PINS.name).read_text()
    assert python != usual and "--torch-backend cu126" in " ".join(calls[1])
    assert wanted.count("torch==") == 1 and "torch==2.14.1" in wanted and "radgraph==" in wanted
    assert "nvidia" not in wanted


def test_a_torch_that_counts_a_gpu_and_cannot_use_it_is_refused(tmp_path, pins):
    python = build_environment(tmp_path, pins)
    (site,) = python.parents[1].glob("lib/*/site-packages")
    torch = "class cuda: device_count = lambda: {}\ndef ones(*_, device): raise RuntimeError('The driver is too old')"
    (site / "torch.py").write_text(torch.format(0))
    environment.require_usable_gpu(python)
    (site / "torch.py").write_text(torch.format("1 + 1"))
    with pytest.raises(UserError, match="cannot compute on the GPU: RuntimeError: The driver is too old"):
        environment.require_usable_gpu(python)


def test_conda_gets_the_same_pins_and_the_jobs_own_libraries_match_ours():
    lines = [line for line in PINS.read_text().splitlines() if not line.startswith("#")]
    assert yaml.safe_load(PINS.with_suffix(".yaml").read_text())["dependencies"][-1] == {"pip": lines}
    for name in ("pydantic", "pandas", "pyarrow", "pyyaml", "filelock", "psutil", "pooch"):
        assert f"{name}=={version(name)}" in lines
