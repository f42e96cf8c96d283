"""Synthetic chest studies in the layout of MIMIC-CXR-JPG.

`truth.csv` has a row for each drawn finding: the case, CheXpert's name for it, the patient's side, its box in pixels
(`right` and `bottom` lie just outside), its share of the film's area, and the path of its mask.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from likecase.cohort.phantoms.canvas import SIZE
from likecase.cohort.phantoms.films import Anatomy, Finding, draw_frontal, draw_lateral
from likecase.cohort.phantoms.reports import PRESENT, write_report
from likecase.core.hashing import digest, draw

# Dealt in turn rather than drawn, so that even three patients fill every split: 70, 15 and 15%.
SPLITS = [{1: "test", 2: "validate"}.get(turn % 7, "train") for turn in range(20)]
FINDING_COUNTS = {0: 0.2, 1: 0.45, 2: 0.35}
SECOND_STUDY, LATERAL, WITHOUT_FINDINGS = 0.2, 0.25, 0.03
FINDING_STAYS = 0.8
METADATA = ["dicom_id", "subject_id", "study_id", "ViewPosition", "Rows", "Columns", "StudyDate", "StudyTime"]
TRUTH = ["case_id", "observation", "side", "zone", "left", "top", "right", "bottom", "area", "mask"]


def draw_chest(out: Path, patients: int, seed: int, follow_ups: float = 0) -> None:
    """A patient's films depend on the seed and their number alone, so that a larger set holds a smaller one."""
    rows, truth = [], []
    (out / "masks").mkdir(parents=True, exist_ok=True)
    for number in range(patients):
        key = digest([seed, number])
        rng = np.random.default_rng(int(key, 16))
        body = Anatomy.random(rng)
        # Sets of different seeds get different ids, or one used as the other's archive would seem to share patients.
        subject = 10_000_000 + (int(digest(seed), 16) + number * 1_000_003) % 10_000_000
        visits, findings = 1 + (rng.random() < SECOND_STUDY), list[Finding]()
        for visit in range(visits + (draw(seed, "follow-up", key) < follow_ups)):
            is_follow_up = visit == visits
            study = subject + 60_000_000 if is_follow_up else 50_000_000 + 2 * (subject - 10_000_000) + visit
            folder = out / "files" / f"p{str(subject)[:2]}" / f"p{subject}" / f"s{study}"
            folder.mkdir(parents=True, exist_ok=True)
            if is_follow_up:
                # With the same outline as well, it would be a copy of the earlier film.
                findings, body = [one for one in findings if rng.random() < FINDING_STAYS], Anatomy.random(rng)
            else:
                findings = _choose_findings(rng)
            with_findings = number < len(SPLITS) or rng.random() > WITHOUT_FINDINGS
            report = write_report(findings, rng, with_findings=with_findings, compared=visit > 0)
            folder.with_suffix(".txt").write_text(report)
            when = f"{2150 + visit}0{1 + number % 9}15", 93000.0
            frontal, masks = draw_frontal(body, findings, rng)
            films = {"PA" if rng.random() < 0.6 else "AP": frontal}
            if rng.random() < LATERAL:
                films["LATERAL"] = draw_lateral(body, rng)
            for view, film in films.items():
                name = digest([key, visit, view])
                case_id = "-".join(name[start : start + 8] for start in range(0, 40, 8))
                film.save(folder / f"{case_id}.jpg", quality=95)
                rows.append((case_id, subject, study, view, SIZE, SIZE, *when, SPLITS[number % len(SPLITS)]))
                if film is frontal:
                    truth += [_save_truth(out, case_id, finding, mask) for finding, mask in masks.items()]
    table = pd.DataFrame(rows, columns=[*METADATA, "split"])
    _save_table(table.drop(columns="split"), out / "mimic-cxr-2.0.0-metadata.csv.gz")
    _save_table(table[["dicom_id", "study_id", "subject_id", "split"]], out / "mimic-cxr-2.0.0-split.csv.gz")
    pd.DataFrame(truth, columns=TRUTH).to_csv(out / "truth.csv", index=False)


def _choose_findings(rng: np.random.Generator) -> list[Finding]:
    """Two findings never share a side, where one could hide the other."""
    count = rng.choice(list(FINDING_COUNTS), p=list(FINDING_COUNTS.values()))
    names = rng.choice(list(PRESENT), count, replace=False).tolist()
    findings = []
    for name, side in zip(names, rng.permutation(["left", "right"]).tolist(), strict=False):
        zone = "upper" if "Cardiomegaly" in names or rng.random() < 0.5 else "lower"
        has_zone = name in ("Consolidation", "Lung Lesion")
        findings.append(Finding(name, "" if name == "Cardiomegaly" else side, zone if has_zone else ""))
    return findings


def _save_truth(out: Path, case_id: str, finding: Finding, mask: np.ndarray) -> tuple[Any, ...]:
    image, name = Image.fromarray(mask), f"masks/{case_id}-{finding.observation.lower().replace(' ', '-')}.png"
    image.save(out / name)
    return (
        case_id,
        finding.observation,
        finding.side,
        finding.zone,
        *(image.getbbox() or ()),
        mask.mean().round(4),
        name,
    )


def _save_table(table: pd.DataFrame, path: Path) -> None:
    # gzip would record the time, and the same phantoms would then have another hash.
    table.to_csv(path, index=False, compression={"method": "gzip", "mtime": 0})
