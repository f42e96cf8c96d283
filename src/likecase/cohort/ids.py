"""Tells when two spellings name one patient."""

import re
import unicodedata

WHOLE_NUMBER = re.compile(r"0*(\d+)(?:[.,]00?)?")
DICOM_UID = r"[12]\.\d+(\.\d+)+"
# An id that more patients share is a placeholder, as anonymisers write one, and names nobody.
MOST_ALIASES = 3


def id_key(typed: str) -> str:
    """Equal for ids that differ only in case or spaces, or as `12`, `12.0` and `0012` do after a spreadsheet."""
    key = "".join(unicodedata.normalize("NFKC", typed).casefold().split())
    return number[1] if (number := WHOLE_NUMBER.fullmatch(key)) else key
