"""The views of a chest film, by the spellings that data sets use."""

import re
from collections.abc import Iterable

import pandas as pd

_SPELLINGS = {
    "PA": "PA POSTEROANTERIOR POSTERIORANTERIOR PAERECT PAUPRIGHT",
    "AP": "AP ANTEROPOSTERIOR ANTERIORPOSTERIOR APHORIZONTAL APSUPINE APERECT APUPRIGHT APPORTABLE PORTABLEAP",
    "FRONTAL": "FRONTAL FRONT",
    "LATERAL": "L LAT LATERAL",
    "LL": "LEFTLATERAL",
    "RL": "RIGHTLATERAL",
    "": "UNK UNKNOWN NA NONE NULL NAN",
}
VIEWS = {spelling: view for view, spellings in _SPELLINGS.items() for spelling in spellings.split()}
FAMILIES = {"FRONTAL": ("PA", "AP", "FRONTAL"), "LATERAL": ("LL", "RL", "LATERAL")}
"""The views that a general name takes in, from the best to the worst for reading a film."""


def view_key(typed: str) -> str:
    """A view's usual name, such as `PA`, or a blank for an unknown one. Any other loses its case and spaces."""
    key = re.sub(r"[\W_]", "", typed.upper())
    return VIEWS.get(key, key)


def view_keys(views: pd.Series) -> pd.Series:
    return views.map({typed: view_key(typed) for typed in views.unique()})


def has_view(views: pd.Series, wanted: Iterable[str]) -> pd.Series:
    return view_keys(views).isin([view for key in map(view_key, wanted) for view in FAMILIES.get(key, [key])])
