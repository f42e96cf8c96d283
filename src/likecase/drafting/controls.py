"""Controls: a finished system drafts each case again, from another patient's image or from a blank one.

The system's own jobs are replayed, as for `likecase draft`. So nothing is trained again, and the neighbours, concepts
and findings are those of the image shown. The case keeps its own fields, such as its indication and its prior.
Under either leak rule, its own patient and the patient shown are both kept out of the evidence.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from likecase.cohort.copies import BLANK
from likecase.cohort.people import OTHERS, Person
from likecase.core.errors import UserError
from likecase.core.hashing import draw, hash_file
from likecase.drafting.replay import Replay
from likecase.embeddings.store import read_embeddings

IMAGE_COLUMNS = [*OTHERS, *OTHERS.values()]
BLANK_SIDE = 512


class ControlReplay(Replay):
    def apply(self, queries: pd.DataFrame, *arguments: Any) -> Any:
        """The image of another case of the cohort has been embedded already."""
        if self.record.rule == "gather_embeddings" and "shown" in queries:
            return read_embeddings(self.out, queries["shown"])
        return super().apply(queries, *arguments)


def shuffled(cases: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Deals the images out again, so that each is used once and no case gets one of its own group."""
    groups = cases["group_id"].tolist()
    order = np.array(sorted(range(len(cases)), key=lambda row: (draw(seed, "shuffled", groups[row]), row)))
    # Each group's rows now lie together, so a shift by the size of the largest takes every row out of its group.
    if 2 * (largest := int(cases["group_id"].value_counts().max())) > len(cases):
        raise UserError("Over half of the scored cases are one patient's, so their images cannot be `shuffled`.")
    donors = cases.iloc[np.roll(order, largest)[np.argsort(order)]].set_axis(cases.index)
    people = [Person() for _ in groups]
    for person, own, other in zip(people, cases["person"], donors["person"], strict=True):
        person.include(own)
        person.include(other)
    return cases.assign(**donors.filter(IMAGE_COLUMNS), shown=donors["case_id"], person=people, patient_named=True)


def blank(cases: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Gives every case one grey image, which is written into `folder`."""
    # A faint ramp keeps an encoder that subtracts the mean from giving a vector of zeros.
    ramp = np.linspace(124, 132, BLANK_SIDE).astype(np.uint8)
    Image.fromarray(np.tile(ramp, (BLANK_SIDE, 1))).save(path := folder.absolute() / "blank.png")
    alone = cases.drop(columns=list(OTHERS.values()), errors="ignore")
    return alone.assign(image=str(path), image_hash=hash_file(path), signature=[BLANK] * len(cases), patient_named=True)
