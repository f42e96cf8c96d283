"""Each case's prior: the latest study of its patient that is strictly earlier, and has a report.

A study that is left out for its images or their views is a prior all the same. One that shares an image or a DICOM
study with the case is not, whatever its date, since it is the case itself under another id.
"""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field

import pandas as pd

from likecase.cohort.candidates import LONGEST_TEXT, NOT_CHOSEN, SEVERAL_PATIENTS
from likecase.cohort.dates import is_earlier
from likecase.cohort.ids import id_key
from likecase.cohort.studies import view_ranks


@dataclass(slots=True)
class Study:
    name: str
    dates: list[str] = field(default_factory=list)
    marks: set[str] = field(default_factory=set)
    """Its pictures and DICOM study ids."""
    text: str = ""


def find_priors(images: pd.DataFrame, cases: pd.DataFrame) -> pd.DataFrame:
    """For each of `cases`, its prior's `text` and `case_id`, or blanks. `images` has a row for every image found."""
    prior_of = {}
    for patient, studies in _histories(images).items():
        # Of two studies at one time, that with the later id is taken.
        dated = sorted((study for study in studies if study.dates), key=_end)
        reported = [study for study in dated if study.text]
        for study in dated:
            start = min(study.dates)
            earlier = (reported[place] for place in reversed(range(bisect_left(reported, (start,), key=_end))))
            usable = (one for one in earlier if is_earlier(max(one.dates), start) and one.marks.isdisjoint(study.marks))
            if prior := next(usable, None):
                prior_of[patient, study.name] = prior
    best_first = cases.assign(rank=view_ranks(cases["view"])).sort_values(["rank", "case_id"])
    case_of = dict(zip(reversed(_keys(best_first)), reversed(best_first["case_id"].tolist()), strict=True))
    priors = ((key[0], prior_of.get(key, Study(""))) for key in _keys(cases))
    rows = [(prior.text, case_of.get((patient, prior.name), "")) for patient, prior in priors]
    return pd.DataFrame(rows, cases.index, ["text", "case_id"], dtype=str)


def _histories(images: pd.DataFrame) -> dict[str, list[Study]]:
    known = images[~images["reason"].isin([NOT_CHOSEN, SEVERAL_PATIENTS])].sort_values("case_id")
    studies: dict[tuple[str, str], Study] = {}
    columns = (known[name].fillna("").tolist() for name in ("date", "text", "picture", "dicom_study"))
    for key, date, text, *marks in zip(_keys(known), *columns, strict=True):
        study = studies.get(key) or studies.setdefault(key, Study(key[1]))
        study.dates += [date] if date else []
        study.marks.update(filter(None, marks))
        if not study.text and len(text) <= LONGEST_TEXT and any(map(str.isalnum, text)):
            study.text = text
    histories = defaultdict(list)
    for (patient, _), study in studies.items():
        histories[patient].append(study)
    return histories


def _keys(rows: pd.DataFrame) -> list[tuple[str, str]]:
    return list(zip(map(id_key, rows["patient_id"].tolist()), rows["study_id"].tolist(), strict=True))


def _end(study: Study) -> tuple[str, ...]:
    return max(study.dates), study.name
