"""Invented reports and drafts for the scoring tests."""

import numpy as np

from likecase.records import Draft

NORMAL = "The heart is not enlarged. No pleural effusion or pneumothorax."
REPORTS = [
    NORMAL,
    "There is no pneumothorax. No consolidation is seen in either lung.",
    "Moderate cardiomegaly. There is no pleural effusion.",
    "A small left pleural effusion with atelectasis at that base.",
    "Possible pneumonia in the right lower lobe. No pneumothorax.",
    "Cardiomegaly and mild pulmonary edema.",
]


def some_reports(count, seed):
    return [REPORTS[index] for index in np.random.default_rng(seed).integers(len(REPORTS), size=count)]


def system(name, texts, references, protocol="exclude-patient", per_group=1, **fields):
    return [
        Draft(
            case_id=f"case{index:05}",
            group_id=f"group{index // per_group}",
            image="",
            image_hash="",
            reference=reference,
            text=text,
            system=name,
            protocol=protocol,
            **fields,
        )
        for index, (text, reference) in enumerate(zip(texts, references, strict=True))
    ]


def values(scores, name):
    return scores.metrics[scores.metrics["system"] == name].set_index("metric")["value"].to_dict()
