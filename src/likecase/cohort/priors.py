"""Each case's prior: the latest study of its patient that is strictly earlier, and has a report.

A study that is left out for its images or their views is a prior all the same. The case's own study under another
id is not, whatever its date.
"""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field

import pandas as pd

from likecase.cohort.candidates import LONGEST_TEXT, NOT_CHOSEN, SEVERAL_PATIENTS
from likecase.cohort.copies import lie_alike
from likecase.cohort.dates import is_earlier
from likecase.cohort.ids import PLACEHOLDER, id_key
from likecase.cohort.splits import text_key
from likecase.cohort.studies import view_ranks


@dataclass(slots=True)
class Study:
    name: str
    dates: list[str] = field(default_factory=list)
    uids: set[str] = field(default_factory=set)
    films: list[tuple[str, bytes]] = field(default_factory=list)
    """The `picture` and the signature of each image."""
    text: str = ""

    def is_copy_of(self, other: "Study") -> bool:
        """A new film of an unchanged patient can pass for a moved copy, so that counts only with the same report.

        So does a study whose images were not looked at, since nothing then shows that it is no copy.
        """
        shared = [(own, theirs) for a, own in self.films for b, theirs in other.films if a == b]
        if (shared or not (self.films and other.films)) and text_key(self.text) == text_key(other.text):
            return True
        return any(lie_alike(*pair) for pair in shared) or not self.uids.isdisjoint(other.uids)


def find_priors(images: pd.DataFrame, cases: pd.DataFrame) -> pd.DataFrame:
    """For each of `cases`, its prior's `text` and `case_id`, or blanks. `images` has a row for every image found."""
    prior_of = {}
    for patient, studies in _histories(images).items():
        # Of two studies at one time, that with the later id is taken.
        dated = sorted((study for study in studies if study.dates), key=_end)
        reported = [study for study in dated if study.text]
        for study in dated:
            start = min(study.dates)
            earlier = (reported[place] for place in reversed(range(bisect_left(reported, (start, ""), key=_end))))
            usable = (one for one in earlier if is_earlier(max(one.dates), start) and not one.is_copy_of(study))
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
    columns = (known[name].fillna("").tolist() for name in ("date", "text", "dicom_study", "picture", "signature"))
    for key, date, text, uid, picture, signature in zip(_keys(known), *columns, strict=True):
        study = studies.get(key) or studies.setdefault(key, Study(key[1]))
        study.dates += [date] if date else []
        study.uids.update([uid] if uid else [])
        study.films += [(picture, signature)] if picture else []
        if not study.text and len(text) <= LONGEST_TEXT and any(map(str.isalnum, text)):
            study.text = text
    histories = defaultdict[str, list[Study]](list)
    for (patient, _), study in studies.items():
        histories[patient] += [] if PLACEHOLDER.fullmatch(patient) else [study]
    return histories


def _keys(rows: pd.DataFrame) -> list[tuple[str, str]]:
    return list(zip(map(id_key, rows["patient_id"].tolist()), map(id_key, rows["study_id"].tolist()), strict=True))


def _end(study: Study) -> tuple[str, str]:
    return max(study.dates), study.name
