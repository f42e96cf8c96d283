"""What a study compares, and what a reader is asked."""

import re
import unicodedata
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from likecase.core.errors import UserError

# RGG names the three criteria. The questions and the scale are ours: the paper gives none.
CRITERIA = {
    "plausibility": ("Clinical plausibility", "Could a specialist have written it?"),
    "fidelity": ("Morphological fidelity", "Does it match what the image shows?"),
    "specificity": ("Descriptive specificity", "Is it precise rather than generic?"),
}
SIDES = ("a", "b")
WORST, BEST = 1, 5
MAX_COMMENT = 5_000
MAX_READER = 40
# Keyboards differ in their apostrophe. Persian and Sinhala names need the two invisible joiners.
_APOSTROPHES = str.maketrans("\u2018\u2019`", "'''")
_JOINERS = " \u200c\u200d"

Grade = Annotated[int, Field(ge=WORST, le=BEST)]


class Plan(BaseModel):
    experiment: str
    systems: tuple[str, str]
    protocol: str
    cases: int
    """As asked for. The study holds fewer if the experiment has too few independent cases."""
    seed: int


class Answers(BaseModel):
    """One reader's answers on one case. `a` and `b` are places on the page, and say nothing of the systems."""

    model_config = ConfigDict(extra="forbid", strict=True)

    a_plausibility: Grade | None = None
    a_fidelity: Grade | None = None
    a_specificity: Grade | None = None
    b_plausibility: Grade | None = None
    b_fidelity: Grade | None = None
    b_specificity: Grade | None = None
    preference: Literal["a", "tie", "b"] | None = None
    comment: Annotated[str, Field(max_length=MAX_COMMENT)] | None = None


class Change(Answers):
    """New answers, with those that the reader's tab showed as saved. One that `seen` leaves out was blank."""

    seen: Answers = Answers()


def reader_id(typed: str) -> str:
    """Normalises a reader's name, or one who came back as `Reader-1` would count as a second reader."""
    reader = " ".join(unicodedata.normalize("NFKC", typed).casefold().translate(_APOSTROPHES).split())
    # These are letters, their marks (the vowels of Hindi and Thai), numbers and punctuation.
    is_name = all(unicodedata.category(character)[0] in "LMNP" or character in _JOINERS for character in reader)
    if len(reader) > MAX_READER or not is_name or not re.match(r"\w", reader):
        raise UserError(f"Use a name of 1 to {MAX_READER} characters that starts with a letter, such as reader-1.")
    return reader
