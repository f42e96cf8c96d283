import json
import shutil
from types import SimpleNamespace
from unittest import mock

import pytest
import torch

from likecase import Drafter
from likecase.bundles.manifest import open_entry
from likecase.config.encoders import EncoderSpec
from likecase.core.errors import UserError
from likecase.drafting.finished import Finished
from likecase.encoders.load import load_encoder
from likecase.engine.artefacts.models import split_models
from likecase.exporting.export import export_system
from likecase.exporting.frozen import clean_configs, export_entry
from likecase.exporting.refusals import REASONS
from likecase.records import read_drafts
from tests.support import tiny_encoders as tiny
from tests.support.project import call_here, edited_code, idle


def finished(project, system="consensus", stale="ask"):
    return Finished("mine", system, project[0] / "results", stale)


@pytest.mark.parametrize("system", ["small/zero-shot/image-only", "small/sft/image-only"])
def test_a_composed_generator_drafts_through_its_bundle(project, tmp_path, system):
    export_system(finished(project, system), tmp_path / "out")
    theirs = read_drafts(project[0] / f"results/generations/mine/exclude-patient/{system}.jsonl")[:4]
    ours = Drafter(bundle=(tmp_path / "out").rename(tmp_path / "moved"))([draft.image for draft in theirs])
    assert [draft.text for draft in ours] == [draft.text for draft in theirs]


@pytest.mark.parametrize(
    ("system", "reason"),
    [*((name, "copies patients' reports") for name in ("constant", "random", "copy")), ("small/sft/cemrag", "{neigh")],
)
def test_a_system_that_needs_the_archive_is_refused(project, tmp_path, system, reason):
    said = call_here(project[0], "export", "mine", "--system", system, "--out", tmp_path / "out", check=False).said
    assert reason in said and not any(tmp_path.iterdir())


def test_keywords_and_a_consensus_without_probes_are_refused(project, tmp_path):
    system = finished(project, "small/sft/cemrag")
    system.job.made_by("shard:0").record.settings["strategy"]["prompt"] = "Use {keywords}."
    with pytest.raises(UserError, match="vocabulary"):
        export_system(system, tmp_path / "out")
    with mock.patch("likecase.exporting.refusals.has_probes", return_value=False):  # noqa: SIM117
        with pytest.raises(UserError, match="no probes"):
            export_system(finished(project), tmp_path / "out")


def test_a_rule_deep_in_the_lineage_is_enough_for_a_refusal(project, tmp_path):
    with mock.patch.dict(REASONS, extract_features="of a test"), pytest.raises(UserError, match="of a test"):
        export_system(finished(project), tmp_path / "out")


@pytest.mark.parametrize("script", ["draft_consensus", "extract_features"])
def test_what_draft_calls_stale_is_not_exported_unless_it_is_kept(project, tmp_path, script):
    with edited_code(idle(f"bundled/workflow/scripts/{script}.py", "main")):
        with pytest.raises(UserError, match="other code"):
            export_system(finished(project), tmp_path / "out")
        assert not any(tmp_path.iterdir())
        export_system(finished(project, stale="keep"), tmp_path / "out")
    assert (tmp_path / "out/bundle.json").exists()


def test_nothing_is_overwritten_or_half_written(project, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    for out in (tmp_path, tmp_path / "mine.txt"):
        with pytest.raises(UserError, match="overwrites nothing"):
            export_system(finished(project), out)
    with mock.patch("likecase.exporting.export.model_card", side_effect=OSError), pytest.raises(OSError):
        export_system(finished(project), tmp_path / "out")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("mine.txt", "mine")]


def job_with(entry, folder, fetched=None):
    """As much of a job as `export_entry` reads, with its encoder's settings."""
    (folder / "model.json").write_text(json.dumps(fetched or {"weights": {}}))
    parents = split_models({"encoder": (spec := tiny.spec_of(entry))})[1]
    job = SimpleNamespace(record=SimpleNamespace(parents=parents), parent=lambda role: folder)
    return job, "encoder", spec.model_dump(mode="json")


@pytest.mark.parametrize("build", [tiny.tiny_clip, tiny.tiny_cxr_clip, tiny.tiny_timm, tiny.tiny_biomedclip])
def test_a_local_encoder_is_copied_without_its_pickles_paths_or_other_files(tmp_path, build):
    entry, out = build(private := tmp_path / "ward7"), tmp_path / "out"
    (private / "train.json").write_text('["ward7"]')
    for config in private.rglob("*config.json"):
        config.write_text(json.dumps(json.loads(config.read_text()) | {"_name_or_path": "ward7", "x": f"{private}/x"}))
    original = load_encoder(tiny.spec_of(entry), device="cpu")
    exported = export_entry(*job_with(entry, tmp_path), out)
    clean_configs(out)
    shutil.rmtree(private)
    files = [file for file in out.rglob("*") if file.is_file()]
    assert {file.suffix for file in files} <= {".safetensors", ".json", ".txt"}
    assert not any(b"ward7" in file.read_bytes() for file in files) and "ward7" not in str(exported)
    copy, pixels = (
        load_encoder(open_entry(out, exported, EncoderSpec), device="cpu"),
        original.preprocess(tiny.picture()),
    )
    assert torch.equal(copy.embed_pixels(pixels[None]), original.embed_pixels(pixels[None]))


def test_an_encoder_of_the_hub_goes_by_its_id_and_commit(tmp_path):
    weights = {"source": "owner/tower", "revision": "a" * 40, "repo_type": "model", "files": ["*.json"]}
    fetched = {"weights": weights | {"advice": "Ask on ward7."}, "files": ["config.json", "another.bin"]}
    job = job_with({"kind": "transformers", "weights": "owner/tower"}, tmp_path, fetched)
    assert export_entry(*job, tmp_path / "out")["weights"] == weights | {"files": ["config.json"]}
    assert not (tmp_path / "out").exists()
