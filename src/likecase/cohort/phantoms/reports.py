"""Reports that match a drawn film, laid out like MIMIC-CXR's. The wording is invented."""

import textwrap
from collections.abc import Sequence

import numpy as np

from likecase.cohort.phantoms.films import Finding

PRESENT = {
    "Support Devices": (
        "A {side} chest wall pacemaker is in place.",
        "There is a {side} sided pacemaker with two leads.",
        "A pacemaker projects over the {side} chest wall.",
    ),
    "Cardiomegaly": ("The heart is enlarged.", "There is marked cardiomegaly.", "The cardiac silhouette is enlarged."),
    "Consolidation": (
        "There is consolidation in the {side} {zone} lobe.",
        "Dense {side} {zone} lobe consolidation is present.",
        "Patchy consolidation is seen in the {side} {zone} lobe.",
    ),
    "Lung Lesion": (
        "There is a round nodule in the {side} {zone} lobe.",
        "A pulmonary nodule is seen in the {side} {zone} lobe.",
        "A round pulmonary nodule projects over the {side} {zone} lobe.",
    ),
    "Pleural Effusion": (
        "There is a large {side} pleural effusion.",
        "A {side} pleural effusion obscures the costophrenic angle.",
        "A large {side} pleural effusion is present.",
    ),
    "Pneumothorax": (
        "There is a large {side} pneumothorax.",
        "A {side} pneumothorax is seen with a visible pleural line.",
        "A large {side} pneumothorax is present.",
    ),
}
ABSENT = {
    "Cardiomegaly": (
        "Heart size is normal.",
        "The heart is not enlarged.",
        "The cardiac silhouette is normal in size.",
    ),
    "Consolidation": ("There is no focal consolidation.", "No consolidation is seen.", "No focal consolidation."),
    "Lung Lesion": ("No pulmonary nodule is seen.", "", ""),
    "Pleural Effusion": ("There is no pleural effusion.", "No pleural effusion is seen.", "No pleural effusion."),
    "Pneumothorax": ("There is no pneumothorax.", "No pneumothorax is seen.", "No evidence of pneumothorax."),
}
SUMMARY = {
    "Support Devices": "{side} chest wall pacemaker.",
    "Cardiomegaly": "cardiomegaly.",
    "Consolidation": "{side} {zone} lobe consolidation.",
    "Lung Lesion": "{side} {zone} lobe nodule.",
    "Pleural Effusion": "{side} pleural effusion.",
    "Pneumothorax": "{side} pneumothorax.",
}
NORMAL = ("No acute abnormality.", "Normal chest radiograph.", "No acute disease in the chest.")
CLOSING = ("The bones are intact.", "The trachea is midline.", "The upper abdomen is unremarkable.", "")
INDICATIONS = ("Cough.", "Shortness of breath.", "Chest pain.", "Fever.", "Before surgery.")


def write_report(
    findings: list[Finding], rng: np.random.Generator, *, with_findings: bool = True, compared: bool = False
) -> str:
    def pick(choices: Sequence[str]) -> str:
        return choices[int(rng.integers(len(choices)))]

    drawn = {finding.observation: vars(finding) for finding in findings}
    sentences = [
        pick(PRESENT[name]).format(**drawn[name]) if name in drawn else pick(ABSENT.get(name, [""])) for name in PRESENT
    ]
    summary = [SUMMARY[name].format(**place).capitalize() for name, place in drawn.items()]
    sections = {
        "INDICATION": f"___ year old patient. {pick(INDICATIONS)}",
        "COMPARISON": "Chest radiograph from ___." if compared else "None.",
        "FINDINGS": " ".join(filter(None, [*sentences, pick(CLOSING)])) if with_findings else "",
        "IMPRESSION": " ".join(summary) or pick(NORMAL),
    }
    paragraphs = [
        textwrap.fill(f"{name}:  {text}", 79, initial_indent=" ", subsequent_indent=" ")
        for name, text in sections.items()
        if text
    ]
    return f"{'FINAL REPORT':>45}\n" + "\n \n".join(paragraphs) + "\n"
