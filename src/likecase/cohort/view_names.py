"""The views of a chest film, by the spellings that data sets use."""

import re
from collections.abc import Iterable

import pandas as pd

_SPELLINGS = {
    "PA": "PA POSTEROANTERIOR POSTERIORANTERIOR PAERECT PAUPRIGHT",
    "AP": "AP ANTEROPOSTERIOR ANTERIORPOSTERIOR APHORIZONTAL APSUPINE APERECT APUPRIGHT APPORTABLE PORTABLEAP",
    "FRONTAL": "FRONTAL FRONT",
    "LATERAL": "L LL RL LAT LATERAL LEFTLATERAL RIGHTLATERAL",
    "": "UNK UNKNOWN NA NONE NULL NAN",
}
VIEWS = {spelling: view for view, spellings in _SPELLINGS.items() for spelling in spellings.split()}
FRONTAL = ("PA", "AP", "FRONTAL")
"""From the best to the worst for reading a film."""


def view_key(typed: str) -> str:
    """`PA`, `AP`, `FRONTAL`, `LATERAL`, a blank for an unknown view, or else the name without its case and spaces."""
    key = re.sub(r"[\W_]", "", typed.upper())
    return VIEWS.get(key, key)


def view_keys(views: pd.Series) -> pd.Series:
    return views.map({typed: view_key(typed) for typed in views.unique()})


def has_view(views: pd.Series, wanted: Iterable[str]) -> pd.Series:
    keys = set(map(view_key, wanted))
    return view_keys(views).isin([*keys, *(FRONTAL if "FRONTAL" in keys else ())])
