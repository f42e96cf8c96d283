"""The tutorial's commands as they are written, on tiny models and a smaller sweep."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from likecase.config.load import merge
from likecase.core.home import HOME
from tests.support.generator_zoo import spec_of
from tests.support.project import records
from tests.support.tiny_encoders import tiny_dinov2

pytestmark = pytest.mark.slow


def test_the_tutorial(tmp_path):
    text = (HOME / "examples/config.yaml").read_text()
    assert len(text.splitlines()) < 30
    shutil.copytree(HOME / "examples", tmp_path / "examples")
    smaller = {"grounding": None, "resamples": 200, "decoding": {"max_new_tokens": 4}}
    tiny = {
        "encoders": {"dinov2-regions": tiny_dinov2(tmp_path / "encoder") | {"regions": None}},
        "generators": {"smollm2": {"weights": spec_of("llama").weights.source}},
        "experiments": {"ideas": smaller | {"sweep": {"retrieval.k": [3], "split_seed": [0]}}},
    }
    (tmp_path / "examples/config.yaml").write_text(yaml.safe_dump(merge(yaml.safe_load(text), tiny), sort_keys=False))
    commands = "".join(re.findall(r"```sh\n(.*?)```", (HOME / "docs/tutorial.md").read_text(), re.DOTALL))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "capture_output": True, "text": True}
    done = subprocess.run(["sh", "-ec", commands.replace("likecase diff", "echo DIFF; likecase diff")], **options)
    assert done.returncode == 0, done.stdout + done.stderr

    folder = tmp_path / "my-idea"
    table = pd.read_csv(folder / "results/metrics/ideas.csv").query("metric == 'sides'")
    systems = {"copy", "theirs", "smollm2/zero-shot/rag", "smollm2/zero-shot/informed"}
    assert table.groupby("retrieval.rank")["system"].agg(set).to_dict() == {"image": systems, "typical": systems}
    made = {rule: len(records(folder, rule)) for rule in ("extract_features", "find_neighbours", "rerank_neighbours")}
    assert made == {"extract_features": 1, "find_neighbours": 3, "rerank_neighbours": 2}
    assert "consensus@coarse" in (folder / "results/metrics/readers.md").read_text()
    assert "Draft: " in done.stdout
    assert "ideas.py" in done.stdout.partition("DIFF")[2]
