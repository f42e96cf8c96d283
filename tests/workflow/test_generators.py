"""Servers and zero-shot-only models in a whole run."""

import contextlib

import pytest
import yaml

from likecase.cli.doctor.checks import check_config
from likecase.config.load import merge, resolve
from likecase.config.systems import list_systems
from likecase.core.errors import UserError
from likecase.drafting.drafter import Drafter
from likecase.records import read_drafts
from tests.support.generator_zoo import spec_of
from tests.support.mock_server import MockServer, completion
from tests.support.project import changed, records, run_here, write_light_project

KEY = "sk-made-up-for-this-test"


def with_generator(config, **keys):
    return merge(changed(config, generators=["mine"], strategies=["image-only"]), {"generators": {"mine": keys}})


def lacking(folder, config):
    with contextlib.chdir(folder):
        return {one.subject: one.detail for one in check_config(resolve(config)) if one.status == "lacks"}


def test_a_server_drafts_in_a_run_and_how_it_is_reached_remakes_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("SERVER_KEY", KEY)
    with MockServer() as server, MockServer() as moved:
        server.answer = lambda _: completion("The lungs are clear.")
        config = with_generator(write_light_project(tmp_path), **server.entry, images=True, key_variable="SERVER_KEY")
        assert lacking(tmp_path, config) == {}
        assert list(lacking(tmp_path, with_generator(config, model="other"))) == ["generators.mine"]
        assert "request_drafts" in run_here(tmp_path, config)
        drafts = read_drafts(tmp_path / "results/generations/mine/exclude-patient/mine/zero-shot/image-only.jsonl")
        assert [draft.text for draft in drafts] == ["The lungs are clear."] * len(server.bodies) != []
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
        assert Drafter("mine", results=tmp_path / "results")(drafts[0].image)[0].text == drafts[0].text
        assert not {"torch", "openai"} & set(records(tmp_path, "request_drafts")[0].libraries)
        assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
        assert run_here(tmp_path, with_generator(config, url=moved.entry["url"], concurrency=1)) == []
        twin = merge(config, {"generators": {"twin": config["generators"]["mine"] | moved.entry}})
        assert run_here(tmp_path, changed(twin, generators=["mine", "twin"])).count("request_drafts") == 1
        assert len(moved.bodies) == len(drafts)


@pytest.mark.parametrize("name", ["served", "qwen3-vl"])
def test_what_cannot_be_fine_tuned_runs_zero_shot_beside_what_can(name):
    def systems(**keys):
        served = {"kind": "server", "url": "http://127.0.0.1:8000/v1", "model": "tiny", "images": True}
        experiment = {"dataset": "iu", "baselines": [], "generators": ["smolvlm", name], "strategies": ["rag"]} | keys
        raw = {"datasets": {"iu": {"format": "iu"}}, "generators": {"served": served}}
        config = resolve(raw | {"experiments": {"mine": experiment}})
        return [system.name for system in list_systems(config.experiments["mine"], config)]

    assert systems(regimes=["zero-shot", "sft"])[1:] == ["smolvlm/sft/rag", f"{name}/zero-shot/rag"]
    with pytest.raises(UserError, match="cannot be fine-tuned"):
        systems(regimes=["sft"])
    with pytest.raises(UserError, match="greedily") if name == "served" else contextlib.nullcontext():
        systems(decoding={"num_beams": 2})


def test_a_tiled_model_drafts_in_a_run_and_is_refused_for_fine_tuning(tmp_path):
    config = with_generator(
        write_light_project(tmp_path), kind="image-text", weights=spec_of("qwen3_vl").weights.source
    )
    config = changed(config, decoding={"max_new_tokens": 2, "num_beams": 2}, limit={"test": 2})
    tuned = changed(config, regimes=["zero-shot", "sft"])
    assert "zero_shot_only" in "".join(lacking(tmp_path, tuned).values())
    with pytest.raises(UserError, match="cannot be fine-tuned"):
        run_here(tmp_path, tuned, ["fetch"])
    assert "generate_drafts" in run_here(tmp_path, config)
    assert run_here(tmp_path, with_generator(tuned, zero_shot_only=True)) == []
    with pytest.raises(UserError, match="cannot be fine-tuned"):
        run_here(tmp_path, tuned)
