"""Under default settings a run leaks nothing, shows nothing private to others, and uses the files that it names."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

import likecase as package
from likecase.config.load import layered, merge, resolve
from likecase.core.errors import UserError
from likecase.embeddings.store import read_embeddings
from likecase.provenance.audit import audit
from likecase.records import read_drafts
from tests.support.dicoms import write_dicom
from tests.support.project import (
    call_here,
    changed,
    clinic_rows,
    likecase,
    records,
    run_here,
    write_light_project,
    write_project,
)
from tests.support.tiny_encoders import picture, tiny_dinov2, tiny_timm
from tests.support.trees import write_table

METRICS = ["metrics"]


def copying(folder, encoder=None):
    experiment = {"encoder": "tiny", "baselines": ["copy"]}
    encoders = {"tiny": encoder or tiny_dinov2(folder / "model")}
    return merge(write_light_project(folder), {"encoders": encoders, "experiments": {"mine": experiment}})


def test_a_copy_in_the_archive_under_other_tags_is_not_retrieved(tmp_path):
    for name, count, split in (("new", 10, "test"), ("old", 30, "train")):
        (tmp_path / name).mkdir()
        for n in range(count):
            pixels = np.asarray(picture(64, 64, n).convert("L"))
            write_dicom(tmp_path / name / f"{name}{n}.dcm", pixels, bits=8, PatientID=f"{name}{n}")
        rows = [{"image": f"{name}{n}.dcm", "text": f"Report number {n}.", "split": split} for n in range(count)]
        write_table(tmp_path / name, rows)
    config = copying(tmp_path) | {
        "datasets": {n: {"format": "table", "path": f"{n}/cases.csv"} for n in ("new", "old")}
    }
    both = {"exclude": ["patient", "image"]}
    run_here(
        tmp_path, changed(config, dataset="new", archive="old", baselines=["copy", "random"], retrieval=both), METRICS
    )
    safe, papers = (
        read_drafts(tmp_path / f"results/generations/mine/exclude-{rule}/copy.jsonl") for rule in both["exclude"]
    )
    assert not any(draft.text == draft.reference for draft in safe)
    assert all(draft.text == draft.reference and draft.neighbours[0].leaked for draft in papers)
    found = audit(tmp_path / "results")
    assert found.faults == []
    assert ["exclude-image/copy: 10 cases retrieved" in remark for remark in found.remarks] == [True]


def test_draft_keeps_out_the_patient_of_an_export_and_a_named_one(project, tmp_path):
    original = project[0] / "clinic/images/000-0.png"
    Image.open(original).resize((200, 200)).save(tmp_path / "export.jpg", quality=80)
    drafter = package.Drafter("mine", "copy", project[0] / "results")
    assert "000-" not in drafter(tmp_path / "export.jpg")[0].neighbours[0].case_id
    picture(64, 64).save(tmp_path / "new.png")
    nearest = Path(drafter(tmp_path / "new.png")[0].neighbours[0].case_id).name[:3]
    words = ["--experiment", "mine", "--system", "copy", "--json", "--patient", int(nearest)]
    (draft,) = json.loads(call_here(project[0], "draft", tmp_path / "new.png", *words).stdout)
    assert f"{nearest}-" not in draft["neighbours"][0]["case_id"]
    write_dicom(tmp_path / "new.dcm", np.asarray(picture(64, 64).convert("L")), bits=8, PatientID="stranger")
    nearest = Path(drafter(tmp_path / "new.dcm")[0].neighbours[0].case_id).name[:3]
    write_dicom(tmp_path / "new.dcm", np.asarray(picture(64, 64).convert("L")), bits=8, PatientID=nearest)
    assert f"{nearest}-" not in drafter(tmp_path / "new.dcm", patient="another")[0].neighbours[0].case_id


def test_a_named_patient_is_kept_out_under_the_papers_protocol_too(tmp_path):
    run_here(tmp_path, changed(copying(tmp_path), retrieval={"exclude": "image"}), METRICS)
    picture(64, 64).save(new := tmp_path / "new.png")
    drafter = package.Drafter("mine", "copy", tmp_path / "results")
    nearest = Path(drafter(new)[0].neighbours[0].case_id).name[:3]
    assert f"{nearest}-" not in drafter(new, patient=nearest)[0].neighbours[0].case_id


def test_a_pin_is_refused_for_its_own_films_under_new_ids_and_bytes(tmp_path):
    config = write_project(
        tmp_path, strategies=["image-only"], regimes=["sft"], baselines=[], grounding=None, limit={"val": 2}
    )
    run_here(tmp_path, config, ["checkpoints"])
    pin = {"small/sft/image-only": f"results/{records(tmp_path, 'finetune_generator')[0].folder}"}
    for row in clinic_rows():
        Image.open(tmp_path / "clinic" / row["image"]).resize((64, 64)).save(tmp_path / "clinic" / row["image"])
    swapped = {"train": "test", "test": "train", "val": "val"}
    ids = (
        {"case_id": f"c{n}", "patient_id": f"new{row['patient_id']}", "split": swapped[row["split"]]}
        for n, row in enumerate(clinic_rows())
    )
    write_table(tmp_path / "clinic", [row | new for row, new in zip(clinic_rows(), ids, strict=True)])
    with pytest.raises(UserError, match="was trained on the patients or images of 40 of"):
        run_here(tmp_path, changed(config, pinned=pin), ["generations"])


def test_results_are_the_owners_alone_unless_shared_with_the_group(tmp_path):
    config = write_light_project(tmp_path)
    (tmp_path / "results").mkdir(mode=0o755)
    for sharing, mode in (({}, 0o700), ({"share_with": "group"}, 0o750), ({}, 0o700)):
        run_here(tmp_path, config | sharing, ["cohorts"])
        assert [(tmp_path / name).stat().st_mode & 0o777 for name in ("results", ".snakemake")] == [mode] * 2


def test_a_refusal_keeps_patient_ids_out_of_every_log(tmp_path):
    write_light_project(tmp_path)
    rows = [row | {"patient_id": f"MRN77{row['patient_id']}"} for row in clinic_rows()]
    write_table(tmp_path / "clinic", [rows[0] | {"split": "test"}, *rows[1:]])
    said = likecase(tmp_path, "run", "cohorts", check=False).said
    (named,) = tmp_path.glob("results/scratch/refusals/*.txt")
    assert "MRN77000" in named.read_text() and named.name in said and "more than one split" in said
    assert not any("MRN77" in text for text in (said, *(log.read_text() for log in tmp_path.rglob("*.log"))))


def test_fixed_means_the_files_as_the_last_run_saw_them(tmp_path):
    config = write_light_project(tmp_path)
    for rows in (clinic_rows(), clinic_rows()[:40], clinic_rows()):
        write_table(tmp_path / "clinic", rows)
        run_here(tmp_path, config, METRICS)
    assert run_here(tmp_path, merge(config, {"datasets": {"clinic": {"fixed": True}}}), METRICS) == []
    assert len(pd.read_parquet(tmp_path / "results/cohorts/clinic/cases.parquet")) == 80


def test_an_image_that_changes_under_a_job_never_enters_the_cache(tmp_path):
    config = copying(tmp_path)
    run_here(tmp_path, config, ["cohorts"])
    one, other = (tmp_path / f"clinic/images/{name}.png" for name in ("003-0", "000-0"))
    kept = one.read_bytes()
    shutil.copy(other, one)
    with pytest.raises(UserError, match="has changed since its cohort was built"):
        run_here(tmp_path, merge(config, {"datasets": {"clinic": {"fixed": True}}}), ["embeddings"])
    one.write_bytes(kept)
    run_here(tmp_path, config, ["embeddings"])
    folder = tmp_path / "results" / records(tmp_path, "gather_embeddings")[0].folder
    assert len(np.unique(read_embeddings(folder), axis=0)) == 80


@pytest.mark.parametrize(("make", "name"), [(tiny_timm, "finetuned.pth"), (tiny_dinov2, "pytorch_model.bin")])
def test_a_job_loads_the_file_that_its_entry_names(tmp_path, make, name):
    entry = make(tmp_path / "model")
    (published,) = (file for file in (tmp_path / "model").iterdir() if file.suffix in (".safetensors", ".pth", ".bin"))
    state = load_file(published) if published.suffix == ".safetensors" else torch.load(published)
    torch.save({key: value * 1.5 for key, value in state.items()}, tmp_path / "model" / name)
    for chosen in (published.name, name):
        weights = {"source": str(tmp_path / "model"), "files": [chosen]}
        run_here(tmp_path, copying(tmp_path, entry | {"weights": weights}), ["embeddings"])
    first, second = (read_embeddings(tmp_path / "results" / r.folder) for r in records(tmp_path, "gather_embeddings"))
    assert not np.allclose(first, second, atol=1e-3)


def test_a_named_file_that_transformers_would_pass_over_is_refused(tmp_path):
    entry = tiny_dinov2(tmp_path / "model")
    (tmp_path / "model/finetuned.pth").write_bytes(os.urandom(8))
    weights = {"source": entry["weights"], "files": ["finetuned.pth"]}
    with pytest.raises(UserError, match=r"no model\*\.safetensors"):
        run_here(tmp_path, copying(tmp_path, entry | {"weights": weights}), ["embeddings"])


def test_cxr_clips_resnet_takes_imagenets_normalisation():
    encoders = resolve(merge(layered("demo", []), {"encoders": {"cxr-clip": {"tower": "resnet50"}}})).encoders
    assert encoders["cxr-clip"].preprocessing.mean == (0.485, 0.456, 0.406)
    assert resolve(layered("demo", [])).encoders["cxr-clip"].preprocessing.mean == (0.5, 0.5, 0.5)


@pytest.mark.parametrize("levels", [3, 9])
def test_nested_aliases_get_a_short_refusal(tmp_path, levels):
    text = "experiments:\n  b:\n    dataset: c\n    seed:\n    - &l0 [x,x,x,x,x,x,x,x,x,x]\n"
    text += "".join(f"    - &l{n} [{','.join([f'*l{n - 1}'] * 10)}]\n" for n in range(1, levels + 1))
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(UserError) as refusal:
        resolve(layered(None, [tmp_path / "config.yaml"]))
    assert len(str(refusal.value)) < 500
