"""Miniature data sets in the real layouts, with invented text, and a way to build their cohorts."""

import csv
import json
import tarfile
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from likecase.cohort.build import build_cohort
from likecase.cohort.store import read_cases
from likecase.config.datasets import Dataset
from likecase.core.files import read_json

TEXTS = (
    "The heart is enlarged. No pleural effusion.",
    "Small left pleural effusion. Heart size is normal.",
    "Right upper lobe consolidation, with air bronchograms.",
    "The lungs are clear. No pneumothorax.",
)


@dataclass
class Cohort:
    folder: Path
    cases: pd.DataFrame
    flow: pd.DataFrame
    left_out: dict[str, str]
    """The reason for each case id."""
    leaks: dict


def cohort(root, scratch, **options):
    """Builds the cohort of `root` in a new folder under `scratch`."""
    out = Path(tempfile.mkdtemp(dir=scratch))
    build_cohort(Dataset(**options), root, out, memo=scratch / "memo.json", cache=scratch / "cache", workers=2)
    left_out = pd.read_csv(out / "left_out.csv", dtype=str, keep_default_na=False)
    reasons = dict(zip(left_out["case_id"], left_out["reason"], strict=True))
    return Cohort(out, read_cases(out), pd.read_csv(out / "flow.csv"), reasons, read_json(out / "leaks.json"))


def write_image(path, key=None, size=16, frontal=None):
    """Noise that depends on `key` alone, by default the file's name. `frontal` adds the look of one view."""
    pixels = np.random.default_rng(zlib.crc32(str(key or path.name).encode())).integers(0, 256, (size, size), np.uint8)
    if frontal is not None:
        pixels //= 4
        pixels[:, size * 2 // 5 : size * 3 // 5 if frontal else size] += 150
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def write_table(folder, rows):
    """A `table` data set from dicts. Draws the images that do not exist yet."""
    for row in rows:
        if row["image"] and not (folder / row["image"]).exists():
            write_image(folder / row["image"])
    with (folder / "cases.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return folder / "cases.csv"


def table_rows(patients=20, each=1):
    return [
        {"image": f"images/{n:03}-{i}.png", "text": TEXTS[(n + i) % len(TEXTS)], "patient_id": f"{n:03}"}
        for n in range(patients)
        for i in range(each)
    ]


def mimic_tree(root, patients=6, *, gzipped=True, reports="mimic-cxr-reports.zip"):
    """Patient n has the images `fn` (frontal) and `ln` (lateral). `reports` is a zip, a folder or the sectioned CSV."""
    rows, texts = [], {}
    for n in range(patients):
        subject, study = 10_000_000 + n % 10 * 1_000_000 + n, 50_000_000 + n
        folder = f"files/p{str(subject)[:2]}/p{subject}/s{study}"
        texts[folder] = TEXTS[n % len(TEXTS)].replace(" ", "\n ", 1)
        for name, view in (f"f{n}", "AP" if n % 2 else "PA"), (f"l{n}", "LATERAL"):
            write_image(root / folder / f"{name}.jpg")
            rows.append((name, subject, study, view, {1: "validate", 2: "test"}.get(n % 6, "train")))
    table = pd.DataFrame(rows, columns=["dicom_id", "subject_id", "study_id", "ViewPosition", "split"])
    suffix = ".csv.gz" if gzipped else ".csv"
    table.drop(columns="split").to_csv(root / f"mimic-cxr-2.0.0-metadata{suffix}", index=False)
    table.drop(columns="ViewPosition").to_csv(root / f"mimic-cxr-2.0.0-split{suffix}", index=False)

    place = root / reports
    (place.parent if place.suffix in (".zip", ".csv") else place).mkdir(parents=True, exist_ok=True)
    files = {
        f"{folder}.txt": f"   FINAL REPORT\n INDICATION:  ___\n \n FINDINGS: \n \n {text}\n \n IMPRESSION:  Stable.\n"
        for folder, text in texts.items()
    }
    if place.suffix == ".csv":
        sections = [(Path(folder).name, "Stable.", text, "", "") for folder, text in texts.items()]
        columns = ["study", "impression", "findings", "last_paragraph", "comparison"]
        pd.DataFrame(sections, columns=columns).to_csv(place, index=False)
    elif place.suffix == ".zip":
        with zipfile.ZipFile(place, "w") as archive:
            for name, text in files.items():
                archive.writestr(name, text)
    else:
        for name, text in files.items():
            (place / name).parent.mkdir(parents=True, exist_ok=True)
            (place / name).write_text(text)
    return root


def iu_tree(root, layout, studies=6):
    """`layout` is kaggle, openi, archives or r2gen. Study 2 has no findings. Views can be inferred."""
    root.mkdir(parents=True, exist_ok=True)
    findings = {uid: "" if uid == 2 else TEXTS[uid % len(TEXTS)] for uid in range(1, studies + 1)}
    annotation = {"train": [], "val": [], "test": []}
    for uid, text in findings.items():
        stems = [f"{uid}_IM-{uid:04}-{number}" for number in (1001, 2001)]
        openi = [("CXR1_" if uid == 1 else "CXR") + stem for stem in stems]
        paths = {
            "kaggle": [f"images/images_normalized/{stem}.dcm.png" for stem in stems],
            "r2gen": [f"images/{openi[0][:-5]}/{number}.png" for number in (0, 1)],
        }.get(layout, [f"NLMCXR_png/{name}.png" for name in openi])
        for stem, path in zip(stems, paths, strict=True):
            write_image(root / path, stem, 48, frontal=stem == stems[0])
        entry = {"id": openi[0][:-5], "report": text, "image_path": [path.removeprefix("images/") for path in paths]}
        annotation[list(annotation)[uid % 3]].append(entry)
        if layout in ("openi", "archives"):
            parts = f'<AbstractText Label="FINDINGS">{text}</AbstractText><AbstractText Label="IMPRESSION">Stable.'
            images = "".join(f'<parentImage id="{name}"/>' for name in openi)
            (root / "ecgen-radiology").mkdir(exist_ok=True)
            (root / f"ecgen-radiology/{uid}.xml").write_text(f"<eCitation>{parts}</AbstractText>{images}</eCitation>")
    if layout == "r2gen":
        (root / "annotation.json").write_text(json.dumps(annotation))
    if layout == "kaggle":
        reports = pd.DataFrame({"uid": list(findings), "findings": list(findings.values()), "impression": "Stable."})
        reports.to_csv(root / "indiana_reports.csv", index=False)
        write_projections(root, studies)
    if layout == "archives":
        _pack(root / "ecgen-radiology", root / "NLMCXR_reports.tgz", "ecgen-radiology")
        _pack(root / "NLMCXR_png", root / "NLMCXR_png.tgz", ".")
    return root


def write_projections(root, studies=6):
    rows = [
        (uid, f"{uid}_IM-{uid:04}-{number}.dcm.png", view)
        for uid in range(1, studies + 1)
        for number, view in ((1001, "Frontal"), (2001, "Lateral"))
    ]
    pd.DataFrame(rows, columns=["uid", "filename", "projection"]).to_csv(root / "indiana_projections.csv", index=False)


def arch_tree(root, books, pubmed):
    """`books` holds (figure id, caption) pairs and `pubmed` captions. The ids are b0, b1, ... and p0, p1, ..."""
    sets = {
        "books": [{"figure_id": f, "letter": "A", "caption": c, "uuid": f"b{n}"} for n, (f, c) in enumerate(books)],
        "pubmed": [{"caption": caption, "uuid": f"p{n}"} for n, caption in enumerate(pubmed)],
    }
    for name, entries in sets.items():
        for n, entry in enumerate(entries):
            write_image(root / f"{name}_set/images/{entry['uuid']}.{'jpg' if n % 2 else 'png'}")
        if entries:
            (root / f"{name}_set/captions.json").write_text(json.dumps(dict(enumerate(entries))))
    return root


def _pack(folder, archive, inside):
    with tarfile.open(archive, "w:gz") as tar:
        for path in sorted(folder.iterdir()):
            tar.add(path, f"{inside}/{path.name}")
            path.unlink()
    folder.rmdir()
