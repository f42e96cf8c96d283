"""One fixed mapping from the MeSH codes of IU X-ray's indexers to the observations."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from likecase.findings.observations import OBSERVATIONS

# Each pattern is matched at the start of one code, such as "Cardiac Shadow/enlarged/mild".
CODES = {
    "Enlarged Cardiomediastinum": r"Mediastinum/(?!.*lymph).*(prominent|enlarged|large)",
    "Cardiomegaly": r"Cardiomegaly|(Cardiac Shadow|Heart).*/(enlarged|borderline|large)",
    "Lung Opacity": r"Opacity|Airspace Disease|Infiltrate|Density|Markings|Cicatrix(?!/pleura)|Lung Diseases, Interst",
    "Lung Lesion": r"Nodule|Mass|Cavitation",
    "Edema": r"Pulmonary Edema|Pulmonary Congestion|Heart Failure",
    "Consolidation": r"Consolidation",
    "Pneumonia": r"Pneumonia",
    "Atelectasis": r"Pulmonary Atelectasis",
    "Pneumothorax": r"Pneumothorax|Hydropneumothorax|Hemopneumothorax",
    "Pleural Effusion": r"Pleural Effusion|Hemothorax",
    "Pleural Other": r"(Thickening|Cicatrix)/pleura",
    "Fracture": r"Fractures, Bone",
    "Support Devices": r"Catheters, Indwelling|Tube, Inserted|Implanted Medical Device|Medical Device|Stents",
}
NOT_INDEXED = "No Indexing"


def read_codes(iu: Path, case_ids: Iterable[str]) -> dict[str, str]:
    """Each case's codes, from the Kaggle copy of IU X-ray. A case id starts with its study's number, as in CXR12_."""
    codes = pd.read_csv(iu / "indiana_reports.csv", dtype=str).set_index("uid")["MeSH"]
    return {case_id: codes[case_id.removeprefix("CXR").partition("_")[0]] for case_id in case_ids}


def mesh_labels(studies: Iterable[str]) -> np.ndarray:
    """Booleans for the 13 observations other than No Finding, from each study's codes joined by semicolons."""
    return np.array(
        [
            [any(re.match(CODES[name], code.strip()) for code in codes.split(";")) for name in OBSERVATIONS[:-1]]
            for codes in studies
        ]
    )
