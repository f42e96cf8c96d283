import json

import pandas as pd
import pytest

from likecase.config.datasets import Declared
from likecase.findings.chest import are_chest_reports, decide_domain


@pytest.mark.parametrize(
    "note",
    [
        "Presented with fever and cough for 5 days. Oxygen saturation was 89% on room air.",
        "A 61-year-old man, admitted on the third day of illness. There are bilateral opacities.",
        "The patient was intubated for worsening dyspnea.",
        "Chest X-ray on the day of admission.",
        "Patchy infiltrates are seen in both lower zones.",
        "No acute cardiopulmonary abnormality.",
    ],
)
def test_clinical_notes_of_chest_films_are_of_the_chest(note):
    domain = decide_domain([note, "The patient went home after ten days."] * 10)
    assert (domain.chest, domain.why) == (True, "50% of the texts are about the chest")
    assert not are_chest_reports([note], Declared(domain="general"))


@pytest.mark.parametrize(
    "text",
    [
        "Organizing pneumonia in a lung biopsy (H&E stain).",
        "Adenocarcinoma of the lung, right upper lobe.",
        "Dense lymphoid infiltrates in the dermis.",
        "Fever for 5 days, and a rash on the chest.",
        "Central corneal opacity of both eyes.",
        "Knee pain after a fall. The radiograph shows a joint effusion and a fracture.",
    ],
)
def test_other_organs_and_slides_are_not(text):
    assert not are_chest_reports([text] * 20)


def test_real_captions_of_pathology_are_not(real_data):
    assert not are_chest_reports(pd.read_csv(real_data / "atlas/cases.csv")["text"])
    for part in ("books_set", "pubmed_set"):
        entries = json.loads((real_data / "arch" / part / "captions.json").read_bytes()).values()
        assert not are_chest_reports(entry["caption"] for entry in list(entries)[::5])
