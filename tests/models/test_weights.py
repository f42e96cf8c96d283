from unittest import mock

import huggingface_hub
import pytest
from huggingface_hub import errors

from likecase.config.base import Weights
from likecase.core.errors import UserError
from likecase.models.weights import fetch, locate, locate_fetched, locate_in_any_format, public_name


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        (errors.GatedRepoError("no", response=mock.Mock(headers={})), "Accept its terms"),
        (errors.RepositoryNotFoundError("no", response=mock.Mock(headers={})), "Check the name"),
        (errors.LocalEntryNotFoundError("no"), "likecase run fetch"),
    ],
)
def test_a_refusal_says_what_to_do(monkeypatch, error, remedy):
    monkeypatch.setattr(huggingface_hub, "snapshot_download", mock.Mock(side_effect=error))
    with pytest.raises(UserError, match=f"lab/model.*{remedy}.*Ask early"):
        locate(Weights(source="lab/model", advice="Ask early."))


def test_a_missing_local_model_is_not_looked_for_on_the_hub(tmp_path):
    with pytest.raises(UserError, match="does not exist"):
        locate(Weights(source=str(tmp_path / "absent")))


def test_a_clone_made_without_git_lfs_is_refused(tmp_path):
    for name in "model.safetensors", "pytorch_model.bin":
        (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(UserError, match="git lfs pull"):
        locate(Weights(source=str(tmp_path)))
    (tmp_path / "model.safetensors").write_bytes(b"weights")
    assert locate(Weights(source=str(tmp_path))) == tmp_path


def test_jobs_use_the_fetched_revision_without_the_hub(tmp_path, monkeypatch):
    snapshot = tmp_path / "models--lab--model/snapshots" / ("a" * 40)
    snapshot.mkdir(parents=True)
    (snapshot / "config.json").write_text("{}")
    download = mock.Mock(return_value=str(snapshot))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    fetched = fetch(Weights(source="lab/model"))
    assert (locate_fetched(fetched), download.call_count) == (snapshot, 1)
    (snapshot / "config.json").unlink()
    locate_fetched(fetched)
    assert download.call_args.kwargs["revision"] == "a" * 40


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("/home/ann/.cache/huggingface/hub/models--some-lab--Small-1.5B/snapshots/12ab", "some-lab/Small-1.5B"),
        ("/cache/models--gpt2/snapshots/12ab", "gpt2"),
        ("some-lab/Small-1.5B", "some-lab/Small-1.5B"),
        ("/ward-7/ann/models/mine/", "mine"),
        ("https://files.example/ann/mine.pt", "mine.pt"),
    ],
)
def test_a_models_public_name_tells_of_no_machine(source, name):
    assert public_name(Weights(source=source)) == name


@pytest.mark.parametrize(
    ("on_hub", "files", "fetched"),
    [
        (["pytorch_model.bin", "training_args.bin"], {}, ["pytorch_model.bin"]),
        (["model.safetensors", "pytorch_model.bin"], {}, ["model.safetensors"]),
        (["pytorch_model.bin"], {"files": ["config.json"]}, []),
    ],
)
def test_bin_files_are_fetched_only_for_want_of_others(on_hub, files, fetched, tmp_path, monkeypatch):
    def download(_, allow_patterns, **__):
        for name in huggingface_hub.utils.filter_repo_objects(on_hub, allow_patterns=allow_patterns):
            (tmp_path / name).touch()
        return tmp_path

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert [file.name for file in locate_in_any_format(Weights(source="lab/model", **files)).iterdir()] == fetched
