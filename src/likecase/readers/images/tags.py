"""The values of DICOM tags. A tag that cannot be used counts as absent."""

import numpy as np
from pydicom import Dataset
from pydicom.multival import MultiValue


def numbers(file: Dataset, keyword: str) -> list[float]:
    """A tag's values, or none if it is absent, empty or not numeric."""
    try:
        values = np.array(file.get(keyword), float, ndmin=1)
    except (TypeError, ValueError):
        return []
    return values.tolist() if np.isfinite(values).all() else []


def words(file: Dataset, keyword: str) -> list[str]:
    """A tag's values in upper case, or none if it is absent or empty."""
    value = file.get(keyword) or []
    return [str(word).strip().upper() for word in (value if isinstance(value, list | MultiValue) else [value])]
