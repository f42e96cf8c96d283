"""All that identifies the person behind a case: the ids and images of every case in its group."""

from dataclasses import dataclass, field

import pandas as pd

from likecase.cohort.ids import id_key

PATIENT_IDS, STUDY_IDS = ("patient_id", "dicom_patient"), ("study_id", "dicom_study")
IDENTIFYING = ("group_id", "image_hash", "signature", *PATIENT_IDS, *STUDY_IDS)
"""The columns that people are told apart by."""
ID_COLUMNS = {"patients": PATIENT_IDS, "studies": STUDY_IDS, "groups": ("group_id",), "images": ("image_hash",)}
"""The columns behind each field of a person."""
OTHERS = {"image": "other_images", "image_hash": "other_hashes", "signature": "other_signatures"}
"""For each column about a study's key image, the column that lists the same for its other images."""


@dataclass(eq=False)
class Person:
    patients: set[str] = field(default_factory=set)
    studies: set[str] = field(default_factory=set)
    groups: set[str] = field(default_factory=set)
    images: dict[str, bytes | None] = field(default_factory=dict)
    """Each image's signature, by its hash."""

    def include(self, other: "Person") -> None:
        for name, values in vars(other).items():
            getattr(self, name).update(values)


def people_of(cases: pd.DataFrame) -> list[Person]:
    """The person of each row. The rows of a group share theirs, and a row of no group has its own."""
    blank = [None] * len(cases)
    columns = (cases[name].tolist() if name in cases else blank for name in IDENTIFYING)
    of_group: dict[str, Person] = {}
    people = []
    for group, image, signature, *ids in zip(*columns, strict=True):
        people.append(person := (of_group.get(group) or of_group.setdefault(group, Person())) if group else Person())
        person.images[image] = signature
        person.patients.update(id_key(typed) for typed in ids[:2] if typed)
        person.studies.update(typed for typed in ids[2:] if typed)
        person.groups.update([group] if group else [])
    if OTHERS["signature"] in cases:
        hashes, signatures = each_image(cases, "image_hash"), each_image(cases, "signature")
        for row, image, signature in zip(hashes.index, hashes, signatures, strict=True):
            people[row].images[image] = signature
    return people


def each_image(cases: pd.DataFrame, column: str) -> pd.Series:
    """A column's value for every image, key or other, under the position of its case."""
    keys = cases[column].reset_index(drop=True)
    if OTHERS.get(column) not in cases:
        return keys
    return pd.concat([keys.astype(object), cases[OTHERS[column]].reset_index(drop=True).explode().dropna()])
