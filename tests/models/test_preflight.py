import contextlib
import json
import subprocess
import sys
from pathlib import Path
from unittest import mock

import huggingface_hub
import pytest
import timm
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from likecase.cli.doctor import models as doctor
from likecase.cli.doctor.checks import check_config
from likecase.config.load import resolve
from likecase.core.errors import UserError
from likecase.engine.artefacts.code import Code
from likecase.generation.kinds.image_text import FAMILIES
from likecase.generation.tiled import LIMITERS
from likecase.models.families import IMAGE_TEXT, ZERO_SHOT_ONLY, timm_has, wrong_family
from tests.support.project import run_here

WHOLE = ["config.json", "model.safetensors"]
TIMM = {"kind": "timm", "architecture": "resnet18"}
FAULTS = [
    (TIMM, {"files": ["modle.safetensors"]}, WHOLE, {}, "no file that `files` allows"),
    (TIMM, {}, ["config.json", "model.onnx"], {}, r"no \*.safetensors"),
    ({"kind": "transformers"}, {}, ["config.json", "pytorch_model.bin"], {}, r"no model\*.safetensors"),
    ({"kind": "open-clip"}, {}, WHOLE, {}, "open_clip_config.json"),
    ({"kind": "clip"}, {}, WHOLE, {"model_type": "siglip2"}, "a siglip2 model"),
    ({"kind": "transformers"}, {}, WHOLE, {"model_type": "clip", "text_config": {}}, "kind: clip"),
    ({"kind": "image-text"}, {}, WHOLE, {"model_type": "qwen2_vl"}, "a qwen2_vl model"),
    ({"kind": "chat"}, {}, WHOLE, {"model_type": "t5"}, "a t5 model"),
    ({"kind": "chat"}, {}, WHOLE, {"model_type": "lfm2", "layer_types": ["conv"]}, "a lfm2 model"),
    (TIMM | {"architecture": "vit_larg_patch16_224"}, {}, WHOLE, {}, "no architecture vit_larg"),
    ({"kind": "conch"}, {}, WHOLE, {}, "uv pip install"),
]


@pytest.fixture(scope="module")
def code_hashed_once():
    with mock.patch("likecase.engine.planning.run.Code", return_value=Code()):
        yield


@pytest.mark.usefixtures("code_hashed_once")
@pytest.mark.parametrize(("entry", "named", "files", "described", "cause"), FAULTS)
def test_doctor_and_fetch_refuse_what_a_job_could_not_load(
    tmp_path, monkeypatch, entry, named, files, described, cause
):
    def snapshot(source, allow_patterns, local_files_only=False, **_):
        if local_files_only:
            raise huggingface_hub.errors.LocalEntryNotFoundError("no")
        folder = tmp_path / "snapshots" / source
        folder.mkdir(parents=True, exist_ok=True)
        for name in huggingface_hub.utils.filter_repo_objects(listed(source), allow_patterns=allow_patterns):
            one_file(source, name, folder)
        return folder

    def listed(source, **_):
        return files if source == "lab/model" else WHOLE

    def one_file(source, name, local_dir, **_):
        Path(local_dir, name).write_text(json.dumps(described if source == "lab/model" else {}))

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot)
    monkeypatch.setattr(doctor, "snapshot_download", snapshot)
    monkeypatch.setattr(doctor, "hf_hub_download", one_file)
    monkeypatch.setattr(huggingface_hub.HfApi, "list_repo_files", staticmethod(listed))
    monkeypatch.setattr(doctor, "get_hf_file_metadata", lambda _: mock.Mock(size=1))
    generates = entry["kind"] in ("chat", "image-text")
    choice = {"generators": ["mine"], "strategies": ["rag"]} if generates else {"encoder": "mine", "generators": []}
    config = {
        "datasets": {"drawn": {"format": "mimic", "phantoms": 20}},
        "generators" if generates else "encoders": {"mine": entry | {"weights": {"source": "lab/model", **named}}},
        "experiments": {"mine": {"dataset": "drawn", **choice}},
        "run": ["mine"],
    }
    with contextlib.chdir(tmp_path):
        found = {finding.subject: finding for finding in check_config(resolve(config))}
    assert [name for name, finding in found.items() if finding.status == "lacks"] == ["lab/model"]
    with pytest.raises(UserError, match=cause) as refusal:
        run_here(tmp_path, config, ["fetch"])
    assert str(refusal.value) == found["lab/model"].detail


def test_the_lists_are_those_of_the_libraries_and_loaders():
    assert set(IMAGE_TEXT) == {*FAMILIES, *LIMITERS} and set(ZERO_SHOT_ONLY) == set(LIMITERS)
    assert all(map(timm_has, [*timm.list_models()[::40], "resnet18.a1_in1k"]))
    refused = [name for name in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES if wrong_family("chat", {"model_type": name})]
    assert all("mamba" in name for name in refused)


def test_the_checks_import_no_torch():
    code = (
        "import sys; from likecase.models import families, preflight; assert families.timm_has('resnet18');"
        "assert families.wrong_family('chat', {'model_type': 't5'}); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
