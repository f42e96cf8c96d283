"""Tells when two spellings name one patient."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable

WHOLE_NUMBER = re.compile(r"0*(\d+)(?:[.,]00?)?")
DICOM_UID = r"[12]\.\d+(\.\d+)+"
# An id that more patients share is a placeholder, as anonymisers write one, and names nobody.
MOST_ALIASES = 3
PLACEHOLDER = re.compile(r"anon(ymous|ymi[sz]ed)?|unknown|none|removed|de-?identified|[x*_?-]+", re.IGNORECASE)


def id_key(typed: str) -> str:
    """A key for an id that ignores case and spaces, and equates `12`, `12.0` and `0012`, as spreadsheets write it."""
    key = "".join(unicodedata.normalize("NFKC", typed).casefold().split())
    return number[1] if (number := WHOLE_NUMBER.fullmatch(key)) else key


def meant_ids(given: Iterable[str], known: Collection[str]) -> list[str]:
    """The known id that each given one means. A spreadsheet's 12 counts for 0012, if it can mean only that."""
    spellings, own = Counter(map(id_key, known)), set(known)
    meant = {id_key(case_id): case_id for case_id in known if spellings[id_key(case_id)] == 1}
    return [typed if typed in own else meant.get(id_key(typed), typed) for typed in given]


def with_prefix(prefix: str, typed: str) -> str:
    """An id under a data set's `id_prefix`. A blank stays blank, and a DICOM UID is unique in the world as it is."""
    if not (prefix and typed) or re.fullmatch(DICOM_UID, typed):
        return typed
    # Behind the prefix, `id_key` would no longer see that `0012` is `12`.
    return prefix + (id_key(typed) if WHOLE_NUMBER.fullmatch(typed) else typed)
